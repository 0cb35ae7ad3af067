package integration_test

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

const foreignValue = "another library's value"

var (
	// lasting locks outlive the test, so expiry cannot pass for a release.
	lasting = redlock.WithTTL(time.Hour)
	// longGuard outlasts the test, however slowly a node restarts. With it, a lasting lease is
	// valid for an hour, and is not renewed during the test.
	longGuard = redlock.WithGuardTime(time.Hour)
	// A restarted node votes again for a client with these after shortTTL.
	quickGuard = []redlock.Option{redlock.WithGuardTime(redlock.MinGuardTime), redlock.WithTTL(shortTTL)}
)

// A site is one test's nodes, and its key prefix on them.
type site struct {
	t      *testing.T
	nodes  servers.Fleet
	prefix string
}

func siteOn(t *testing.T, nodes servers.Fleet) *site {
	return &site{t: t, nodes: nodes, prefix: rand.Text()[:8] + "/"}
}

// sharedSite is for a parallel test that harms no node.
func sharedSite(t *testing.T) *site {
	t.Parallel()
	return siteOn(t, healthy)
}

// ownSite gives a parallel test five fresh nodes.
func ownSite(t *testing.T, options ...servers.Option) *site {
	t.Parallel()
	return siteOn(t, servers.NewFleet(t, 5, options...))
}

// on narrows the site to some of its nodes.
func (s *site) on(nodes servers.Fleet) *site { return &site{t: s.t, nodes: nodes, prefix: s.prefix} }

// connect returns a client at once, whatever state its nodes are in.
func (s *site) connect(pools []*pool.Pool, options ...redlock.Option) *redlock.Client {
	s.t.Helper()
	client, err := redlock.New(pools, append([]redlock.Option{redlock.WithPrefix(s.prefix)}, options...)...)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { assert.NoError(s.t, client.Close()) })
	return client
}

func (s *site) open(urls []string, options ...redlock.Option) *redlock.Client {
	s.t.Helper()
	return s.connect(s.pools(urls), options...)
}

func (s *site) pools(urls []string, options ...pool.Option) (pools []*pool.Pool) {
	s.t.Helper()
	for _, url := range urls {
		p, err := pool.Open(url, options...)
		require.NoError(s.t, err)
		pools = append(pools, p)
	}
	return pools
}

// client returns a client for which every node votes.
func (s *site) client(options ...redlock.Option) *redlock.Client {
	s.t.Helper()
	return s.ready(s.open(s.nodes.URLs(), options...))
}

func (s *site) ready(client *redlock.Client) *redlock.Client {
	s.t.Helper()
	awaitVoters(s.t, client, len(s.nodes))
	return client
}

type proxies []*proxy.Proxy

// proxied puts a proxy in front of each node.
func (s *site) proxied() (links proxies, urls []string) {
	for _, node := range s.nodes {
		link := proxy.New(s.t, node.Addr())
		links, urls = append(links, link), append(urls, link.URL())
	}
	return links, urls
}

// proxiedClient is client with a proxy in front of each node.
func (s *site) proxiedClient(options ...redlock.Option) (*redlock.Client, proxies) {
	s.t.Helper()
	links, urls := s.proxied()
	return s.ready(s.open(urls, options...)), links
}

func (ps proxies) apply(fault proxy.Fault) {
	for _, p := range ps {
		p.Apply(fault)
	}
}

func (ps proxies) when(text string, fault proxy.Fault) {
	for _, p := range ps {
		p.When(text, fault)
	}
}

func (ps proxies) heal() {
	for _, p := range ps {
		p.Heal()
	}
}

func (s *site) key(name string) string { return s.prefix + name }

func (s *site) queueKey(name string) string { return s.key(name) + "~redlock:queue" }

func (s *site) each(do func(*servers.Server) error) {
	s.t.Helper()
	require.NoError(s.t, s.nodes.Each(do))
}

func (s *site) kill()    { s.each((*servers.Server).Kill) }
func (s *site) pause()   { s.each((*servers.Server).Pause) }
func (s *site) resume()  { s.each((*servers.Server).Resume) }
func (s *site) restart() { s.each((*servers.Server).Restart) }

// do runs a command on every node.
func (s *site) do(command string, args ...any) {
	s.t.Helper()
	s.each(func(node *servers.Server) error {
		_, err := node.Do(command, args...)
		return err
	})
}

// occupy takes a name as another Redlock library would.
func (s *site) occupy(name string, ttl time.Duration) {
	s.t.Helper()
	s.do("SET", s.key(name), foreignValue, "NX", "PX", ttl.Milliseconds())
}

// values returns each node's string under a name, or "".
func (s *site) values(name string) (values []string) {
	s.t.Helper()
	for _, node := range s.nodes {
		value, err := redis.String(node.Do("GET", s.key(name)))
		if !errors.Is(err, redis.ErrNil) {
			require.NoError(s.t, err)
		}
		values = append(values, value)
	}
	return values
}

// awaitCopies returns the value under a name once every node has the same.
func (s *site) awaitCopies(name string) string {
	s.t.Helper()
	var values []string
	eventually(s.t, func(c *assert.CollectT) {
		values = slices.Compact(s.values(name))
		assert.Len(c, values, 1)
		assert.NotContains(c, values, "")
	})
	return values[0]
}

func (s *site) assertCopies(name, value string) {
	s.t.Helper()
	assert.Equal(s.t, slices.Repeat([]string{value}, len(s.nodes)), s.values(name))
}

// gather runs a command on every node, and joins the lists that they return.
func (s *site) gather(command string, args ...any) (all []string) {
	s.t.Helper()
	for _, node := range s.nodes {
		list, err := redis.Strings(node.Do(command, args...))
		require.NoError(s.t, err)
		all = append(all, list...)
	}
	return all
}

// keys lists every node's keys, but for those that are meant to outlive a lock.
func (s *site) keys() []string {
	s.t.Helper()
	return slices.DeleteFunc(s.gather("KEYS", s.prefix+"*"), func(key string) bool {
		return key == s.key("~redlock:node") || key == s.key("~redlock:table") || key == s.key("~redlock:fence") || strings.Contains(key, "~redlock:resumed:")
	})
}

func (s *site) channels() []string { return s.gather("PUBSUB", "CHANNELS", s.prefix+"*") }

// awaitKey returns once every node has a key, of any type, under a name.
func (s *site) awaitKey(name string) {
	s.t.Helper()
	eventually(s.t, func(c *assert.CollectT) { assert.Len(c, s.gather("KEYS", s.key(name)), len(s.nodes)) })
}

func (s *site) awaitNoKeys() {
	s.t.Helper()
	eventually(s.t, func(c *assert.CollectT) { assert.Empty(c, s.keys()) })
}
