package adapters_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/auth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
	"github.com/goredlock/go-redlock/redlockgoredis"
)

const patience = time.Minute

var shortGuard = redlock.WithGuardTime(redlock.MinGuardTime)

func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// kept takes what a constructor returns, and closes the client with the test.
func kept(t *testing.T) func(*redlock.Client, error) *redlock.Client {
	return func(client *redlock.Client, err error) *redlock.Client {
		t.Helper()
		require.NoError(t, err)
		t.Cleanup(func() { _ = client.Close() })
		return client
	}
}

// borrow closes rdb at once, so that a command through it would fail.
func borrow(t *testing.T, rdb redis.UniversalClient) *redlock.Client {
	t.Helper()
	client := kept(t)(redlockgoredis.New(rdb, shortGuard))
	require.NoError(t, rdb.Close())
	return client
}

func byURL(t *testing.T, url string, options ...pool.Option) *redlock.Client {
	t.Helper()
	p, err := pool.Open(url, options...)
	require.NoError(t, err)
	return kept(t)(redlock.New([]*pool.Pool{p}, shortGuard))
}

func lock(t *testing.T, client *redlock.Client, name string) *redlock.Lease {
	t.Helper()
	lease, err := client.Mutex(name).Lock(patiently(t))
	require.NoError(t, err)
	return lease
}

func requireSameLocks(t *testing.T, borrowed, other *redlock.Client) {
	t.Helper()
	require.NoError(t, lock(t, other, "job").Unlock(t.Context()))
	lease := lock(t, borrowed, "job")
	_, err := other.Mutex("job").TryLock(t.Context())
	require.ErrorIs(t, err, redlock.ErrTaken)
	require.NoError(t, lease.Unlock(t.Context()))
}

func TestAPlainClientLendsItsTLSPasswordAndDatabase(t *testing.T) {
	t.Parallel()
	authority := servers.NewAuthority(t)
	server := servers.New(t, servers.WithMutualTLS(authority), servers.WithPassword("secret"))
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr(), TLSConfig: authority.MutualConfig(), Password: "secret", DB: 3})
	requireSameLocks(t, borrow(t, rdb), byURL(t, server.URL()+"/3", pool.WithTLS(authority.MutualConfig())))
}

func TestAClientLendsItsDialer(t *testing.T) {
	t.Parallel()
	server := servers.New(t)
	tunnel := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Addr())
	}
	lock(t, borrow(t, redis.NewClient(&redis.Options{Addr: "tunnel.invalid:1", Dialer: tunnel})), "job")
}

type tokenSource struct{ listener atomic.Value }

func (s *tokenSource) Subscribe(l auth.CredentialsListener) (auth.Credentials, auth.UnsubscribeFunc, error) {
	s.listener.Store(l)
	return auth.NewBasicCredentials("app", "first"), func() error { return nil }, nil
}

func TestEachKindOfProviderFollowsAPasswordThatRotates(t *testing.T) {
	t.Parallel()
	server := servers.New(t, servers.WithPassword("admin"), servers.WithUser("app", "first", "~*", "&*", "+@all"))
	var password atomic.Value
	password.Store("first")
	tokens := new(tokenSource)
	clients := map[string]*redlock.Client{}
	for name, options := range map[string]*redis.Options{
		"plain":     {CredentialsProvider: func() (string, string) { return "app", password.Load().(string) }},
		"context":   {CredentialsProviderContext: func(context.Context) (string, string, error) { return "app", password.Load().(string), nil }},
		"streaming": {StreamingCredentialsProvider: tokens},
	} {
		options.Addr = server.Addr()
		clients[name] = borrow(t, redis.NewClient(options))
		lock(t, clients[name], "before "+name)
	}

	password.Store("second")
	tokens.listener.Load().(auth.CredentialsListener).OnNext(auth.NewBasicCredentials("app", "second"))
	_, err := server.Do("ACL", "SETUSER", "app", "resetpass", ">second")
	require.NoError(t, err)
	_, err = server.Do("CLIENT", "KILL", "USER", "app")
	require.NoError(t, err)
	for name, client := range clients {
		lock(t, client, "after "+name)
	}
}

func TestFailoverOptionsLendBothLoginsAndFollowAFailOver(t *testing.T) {
	t.Parallel()
	authority := servers.NewAuthority(t)
	group := servers.NewSentinelGroup(t, servers.WithTLS(authority), servers.WithPassword("data"), servers.WithSentinelPassword("a+b"))
	options := &redis.UniversalOptions{
		MasterName: servers.MasterName, Addrs: group.Sentinels.Addrs(),
		Password: "data", SentinelPassword: "a+b", TLSConfig: authority.ClientConfig(),
	}
	rdb := redis.NewUniversalClient(options)
	defer rdb.Close()
	_, err := redlockgoredis.New(rdb)
	require.ErrorContains(t, err, "NewFailover")

	client := kept(t)(redlockgoredis.NewFailover(options.Failover(), shortGuard))
	requireSameLocks(t, client, byURL(t, group.URL(), pool.WithTLS(authority.ClientConfig())))
	require.NoError(t, group.Master.Kill())
	require.NoError(t, group.AwaitMaster(group.Replica))
	lock(t, client, "later")
}

func TestFailoverOptionsLendEachKindOfProvider(t *testing.T) {
	t.Parallel()
	group := servers.NewSentinelGroup(t, servers.WithPassword("admin"), servers.WithUser("app", "first", "~*", "&*", "+@all"))
	for name, options := range map[string]*redis.FailoverOptions{
		"plain":     {CredentialsProvider: func() (string, string) { return "app", "first" }},
		"context":   {CredentialsProviderContext: func(context.Context) (string, string, error) { return "app", "first", nil }},
		"streaming": {StreamingCredentialsProvider: new(tokenSource)},
	} {
		options.MasterName, options.SentinelAddrs = servers.MasterName, group.Sentinels.Addrs()
		lock(t, kept(t)(redlockgoredis.NewFailover(options, shortGuard)), name)
	}
}

func TestAClusterClientSharesLocksWithAClusterURL(t *testing.T) {
	t.Parallel()
	cluster := servers.NewCluster(t, servers.WithPassword("secret"))
	rdb := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: cluster.Addrs(), Password: "secret"})
	requireSameLocks(t, borrow(t, rdb), byURL(t, cluster.URL()))
}

func TestALockThatACacheEvictsHasNoSecondHolder(t *testing.T) {
	t.Parallel()
	server := servers.New(t, servers.WithArgs("--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru"))
	open := func() *redlock.Client {
		rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
		defer rdb.Close()
		return kept(t)(redlockgoredis.New(rdb))
	}
	holder, rival := open(), open()
	lease := lock(t, holder, "job")

	_, err := server.Do("CONFIG", "SET", "maxmemory", 1)
	require.NoError(t, err)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		exists, err := server.Do("EXISTS", "job")
		require.NoError(c, err)
		assert.Zero(c, exists)
	}, patience, 10*time.Millisecond)
	_, err = server.Do("CONFIG", "SET", "maxmemory", "64mb")
	require.NoError(t, err)

	if _, err = rival.Mutex("job").TryLock(t.Context()); err == nil {
		require.Error(t, lease.Context().Err(), "both hold the lock")
	}
}
