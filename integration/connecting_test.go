package integration_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

var fanouts = map[string]redlock.Fanout{"sequential": redlock.Sequential, "parallel": redlock.Parallel}

// exercise has a lock pass from a holder to a waiter, which takes both kinds of connection.
func (s *site) exercise(client *redlock.Client) {
	s.t.Helper()
	mutex := s.ready(client).Mutex("job")
	holder := tryLock(s.t, mutex)
	requireTaken(s.t, mutex)
	waiter := start(patiently(s.t), mutex.Lock)
	eventually(s.t, func(c *assert.CollectT) { assert.Len(c, s.channels(), len(s.nodes)) })
	unlock(s.t, holder)
	unlock(s.t, granted(s.t, waiter))
}

func TestTLSIsVerifiedByDefault(t *testing.T) {
	authority := servers.NewAuthority(t)
	s := ownSite(t, servers.WithTLS(authority))

	err := requireHopeless(t, s.open(s.nodes.URLs()).Mutex("job"))
	require.ErrorAs(t, err, new(*tls.CertificateVerificationError))
	s.exercise(s.connect(s.pools(s.nodes.URLs(), pool.WithTLS(authority.ClientConfig()))))

	unverified := s.nodes.URLs()
	for i := range unverified {
		unverified[i] += "?skip_verify=true&dial_timeout=3s"
	}
	s.exercise(s.open(unverified))
}

func TestAGoRedisSentinelURLGivesEachPasswordToItsOwner(t *testing.T) {
	t.Parallel()
	group := servers.NewSentinelGroup(t, servers.WithPassword("m+n"), servers.WithSentinelPassword("a+b"))
	ours, err := url.Parse(group.URL())
	require.NoError(t, err)
	query := ours.Query()
	query.Del("sentinel_password")
	for _, address := range []string{
		"redis://:a+b@" + ours.Host + "?password=m+n&" + query.Encode(),
		"redis+sentinel://:m+n@" + ours.Host + "?sentinel_password=a+b&" + query.Encode(),
	} {
		awaitVoters(t, siteOn(t, nil).open([]string{address}), 1)
	}
}

func TestClientCertificatesArePresented(t *testing.T) {
	authority := servers.NewAuthority(t)
	s := ownSite(t, servers.WithMutualTLS(authority))

	anonymous := s.connect(s.pools(s.nodes.URLs(), pool.WithTLS(authority.ClientConfig())))
	require.ErrorIs(t, refusal(t, anonymous.Mutex("job")), redlock.ErrNoQuorum)
	s.exercise(s.connect(s.pools(s.nodes.URLs(), pool.WithTLS(authority.MutualConfig()))))
}

func TestUnixSocketsWork(t *testing.T) {
	s := ownSite(t, servers.WithUnixSocket(), servers.WithPassword("secret"))
	s.exercise(s.open(s.nodes.URLs()))
}

func TestIPv6Works(t *testing.T) {
	s := ownSite(t, servers.WithIPv6())
	s.exercise(s.open(s.nodes.Addrs()))
}

func TestEachSpellingOfAnAddressReachesTheSameLock(t *testing.T) {
	s := sharedSite(t)
	lock(t, s.client().Mutex("job"))
	for _, scheme := range []string{"", "valkey://", "REDIS://"} {
		urls := s.nodes.Addrs()
		for i := range urls {
			urls[i] = scheme + urls[i]
		}
		requireTaken(t, s.ready(s.open(urls)).Mutex("job"))
	}
}

func TestTheDatabaseNumberIsSelected(t *testing.T) {
	s := sharedSite(t)
	urls := s.nodes.URLs()
	for i := range urls {
		urls[i] += "/3"
	}
	client := s.open(urls)
	s.exercise(client)
	lock(t, client.Mutex("job"))

	s.assertCopies("job", "")
	conn, err := s.nodes[0].Dial(redis.DialDatabase(3))
	require.NoError(t, err)
	defer conn.Close()
	eventually(t, func(c *assert.CollectT) {
		_, err := redis.String(conn.Do("GET", s.key("job")))
		assert.NoError(c, err)
	})
}

func TestAUsersOwnRedigoPoolsWorkAndStayOpen(t *testing.T) {
	s := sharedSite(t)
	var pools []*pool.Pool
	var source *redis.Pool
	for _, node := range s.nodes {
		source = &redis.Pool{Dial: func() (redis.Conn, error) { return node.Dial(redis.DialReadTimeout(time.Second)) }}
		pools = append(pools, pool.FromRedigo(node.Addr(), source))
	}
	client := s.connect(pools)
	s.exercise(client)
	require.NoError(t, client.Close())

	conn := source.Get()
	defer conn.Close()
	_, err := conn.Do("PING")
	require.NoError(t, err)
}

func TestARedigoPoolsDialErrorShowsNoPassword(t *testing.T) {
	s := sharedSite(t)
	address := s.nodes[0].Addr()
	source := &redis.Pool{Dial: func() (redis.Conn, error) { return redis.DialURL("redis://:hunter%zz@" + address) }}
	err := refusal(t, s.connect([]*pool.Pool{pool.FromRedigo(address, source)}).Mutex("job"))
	require.ErrorContains(t, err, address)
	assert.NotContains(t, err.Error(), "hunter")
}

func TestOneToSevenNodesNeedAMajorityWithEitherFanout(t *testing.T) {
	t.Parallel()
	nodes := slices.Concat(healthy, servers.NewFleet(t, 2))
	for size := 1; size <= len(nodes); size++ {
		for name, fanout := range fanouts {
			t.Run(fmt.Sprint(size, " ", name), func(t *testing.T) {
				s := siteOn(t, nodes[:size])
				client := s.client(redlock.WithFanout(fanout))
				s.exercise(client)

				spare := (size - 1) / 2
				s.on(s.nodes[:spare]).occupy("minority", time.Minute)
				unlock(t, tryLock(t, client.Mutex("minority")))
				s.on(s.nodes[:spare+1]).occupy("blocked", time.Minute)
				requireTaken(t, client.Mutex("blocked"))
			})
		}
	}
}

func TestNamesAreBytes(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	for _, name := range []string{
		" two words ", "line\r\nbreak", "{tag}", "замок/锁/🔒", "\x00\xff", `*?[a]\`, "%s%d", "#1", strings.Repeat("n", 16<<10),
	} {
		lease := tryLock(t, client.Mutex(name))
		s.awaitCopies(name)
		locks, err := client.List(patiently(t), name)
		require.NoError(t, err)
		require.Len(t, locks, 1, "%.20q", name)
		assert.Equal(t, name, locks[0].Name)

		waiter := start(patiently(t), client.RWMutex(name).Reader().Lock)
		awaitWaiters(t, client, name, 1)
		resumed, err := client.Resume(patiently(t), detach(t, lease))
		require.NoError(t, err)
		unlock(t, resumed)
		unlock(t, granted(t, waiter))
		s.awaitNoKeys()
	}
}

func TestNoErrorLogOrReportShowsAPassword(t *testing.T) {
	const right, wrong = "hunter2/right@#", "hunter2/wrong@#"
	t.Parallel()
	s := siteOn(t, append(servers.NewFleet(t, 4, servers.WithPassword(right)), servers.New(t, servers.WithArgs("--rename-command", "AUTH", ""))))
	s.on(s.nodes[1:2]).kill()
	urls := []string{
		s.nodes[0].URL(), s.nodes[1].URL(), s.nodes[2].URLAs("", wrong), s.nodes[3].URLAs("nobody", wrong), s.nodes[4].URLAs("", wrong),
	}

	log := new(transcript)
	client := s.open(urls, redlock.WithLogger(slog.New(slog.NewTextHandler(log, nil))),
		redlock.WithObserver(func(_ context.Context, event redlock.Event) { _, _ = fmt.Fprintf(log, "%+v\n", event) }))
	lockErr := requireHopeless(t, client.Mutex("job"))
	require.ErrorContains(t, lockErr, "WRONGPASS")
	health, err := client.Health(patiently(t))
	require.NoError(t, err)
	_, openErr := redlock.Open([]string{"redis://:" + right + "@" + s.nodes[0].Addr()})
	require.ErrorIs(t, openErr, redlock.ErrInvalid)
	require.Contains(t, urls[0], url.QueryEscape(right))

	eventually(t, func(c *assert.CollectT) { assert.Contains(c, log.String(), "node="+s.nodes[4].Addr()) })
	pools := s.pools(urls)
	assert.NotContains(t, fmt.Sprintf("%v %v %+v %v %#v %s", lockErr, openErr, health, pools, pools[0], log), "hunter2")
}
