package redlockgoredis

import (
	"context"
	"errors"
	"net"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/auth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// unplugged keeps go-redis from reaching the made-up addresses.
func unplugged(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }

func server(o redis.Options) *redis.Client {
	o.Dialer = unplugged
	return redis.NewClient(&o)
}

func cluster(o redis.ClusterOptions) *redis.ClusterClient {
	o.Dialer = unplugged
	return redis.NewClusterClient(&o)
}

func TestANodeHasTheNameThatItsURLGivesIt(t *testing.T) {
	named := func(p *pool.Pool, err error) string {
		require.NoError(t, err)
		return p.String()
	}
	for address, name := range map[string]string{
		"localhost:6379":               named(Pool(server(redis.Options{Addr: ":6379", Username: "default"}))),
		"rediss://cache:6380/3":        named(Pool(server(redis.Options{Addr: "Cache:6380", DB: 3, Password: "a/b?#%, +"}))),
		"[::1]:7000":                   named(Pool(struct{ *redis.Client }{server(redis.Options{Addr: "[::1]:7000"})})),
		"unix:///run/redis.sock?db=2":  named(Pool(server(redis.Options{Addr: "/run/redis.sock", DB: 2, Password: "p"}))),
		"redis+cluster://a:1?addr=b:2": named(Pool(cluster(redis.ClusterOptions{Addrs: []string{"b:2", "a:1"}}))),
		"redis+sentinel://a:1/4?master_name=m&addr=b:2": named(FailoverPool(
			&redis.FailoverOptions{MasterName: "m", SentinelAddrs: []string{"b:2", "a:1"}, DB: 4})),
	} {
		assert.Equal(t, named(pool.Open(address)), name)
	}
}

func TestAClientThatCannotBeBorrowedFromIsRefusedWithTheRemedy(t *testing.T) {
	failover := &redis.FailoverOptions{MasterName: "m", SentinelAddrs: []string{"a:1"}, Dialer: unplugged}
	hook := func(o *redis.Options) *redis.Client { return server(*o) }
	for _, c := range []struct {
		rdb  redis.UniversalClient
		says string
	}{
		{nil, "nil"},
		{(*redis.Client)(nil), "nil"},
		{redis.NewFailoverClient(failover), "NewFailover"},
		{redis.NewFailoverClusterClient(failover), "NewFailover"},
		{redis.NewRing(&redis.RingOptions{}), "two holders"},
		{cluster(redis.ClusterOptions{}), "no address"},
		{cluster(redis.ClusterOptions{Addrs: []string{"a:1"}, NewClient: hook}), "NewClient"},
		{struct{ redis.UniversalClient }{server(redis.Options{})}, "inside it"},
		{server(redis.Options{Username: "app"}), "no password"},
	} {
		_, err := New(c.rdb)
		require.ErrorIs(t, err, redlock.ErrInvalid)
		require.ErrorContains(t, err, c.says)
	}
	_, err := NewFailover(nil)
	require.ErrorIs(t, err, redlock.ErrInvalid)
}

func TestADialerThatIgnoresItsContextIsLeftAndItsConnectionClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		slow := dialer(func(context.Context, string, string) (net.Conn, error) {
			time.Sleep(time.Minute)
			return ours, nil
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := slow.interruptible(ctx, "tcp", "a:1")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = theirs.Read(make([]byte, 1))
		require.ErrorContains(t, err, "EOF")
	})
}

type tokens struct {
	password  string
	listener  auth.CredentialsListener
	listeners int
}

func (s *tokens) Subscribe(l auth.CredentialsListener) (auth.Credentials, auth.UnsubscribeFunc, error) {
	s.listener = l
	s.listeners++
	return auth.NewBasicCredentials("app", s.password), func() error { s.listeners--; return nil }, nil
}

func passwordOf(t *testing.T, p provider) string {
	t.Helper()
	_, password, err := p(t.Context())
	require.NoError(t, err)
	return password
}

func TestProvidersRankAsInGoRedis(t *testing.T) {
	l := login{password: "fixed", plain: func() (string, string) { return "", "plain" }}
	assert.Equal(t, "plain", passwordOf(t, l.provider()))
	l.withContext = func(context.Context) (string, string, error) { return "", "context", nil }
	assert.Equal(t, "context", passwordOf(t, l.provider()))
	l.streaming = &tokens{password: "streamed"}
	assert.Equal(t, "streamed", passwordOf(t, l.provider()))
}

func TestAStreamIsFollowedOnOneSubscriptionAndRejoinedAfterAnError(t *testing.T) {
	source := &tokens{password: "first"}
	p := login{streaming: source}.provider()
	assert.Equal(t, "first", passwordOf(t, p))
	source.listener.OnNext(auth.NewBasicCredentials("app", "second"))
	assert.Equal(t, "second", passwordOf(t, p))

	source.password = "third"
	source.listener.OnError(errors.New("the token service is down"))
	assert.Equal(t, "third", passwordOf(t, p))
	assert.Equal(t, 1, source.listeners)
	runtime.KeepAlive(p)
}
