package integration_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/eviction"
	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

const cacheSize = "64mb"

func cache(policy string) servers.Option {
	return servers.WithArgs("--maxmemory", cacheSize, "--maxmemory-policy", policy)
}

// squeeze makes the nodes evict a name, and all else that their policy allows.
func (s *site) squeeze(name string) {
	s.t.Helper()
	s.do("CONFIG", "SET", "maxmemory", 1)
	s.awaitNoCopy(name)
	s.do("CONFIG", "SET", "maxmemory", cacheSize)
}

func TestACacheLocksWithNoOptionAndAnEvictedLockHasNoSecondHolder(t *testing.T) {
	t.Parallel()
	for _, policy := range eviction.Policies {
		t.Run(policy, func(t *testing.T) {
			s := freshSite(t, 1, cache(policy))
			holder, rival := s.client(longGuard), s.client(longGuard)
			assert.True(t, awaitVoters(t, rival, 1).Nodes[0].MayEvict)
			unlock(t, tryLock(t, rival.Mutex("job")))
			tryLock(t, holder.Mutex("job", lasting))
			requireTaken(t, rival.Mutex("job"))

			s.squeeze("job")
			requireKeptOut(t, rival.Mutex("job"))
		})
	}
}

func TestAServerThatHidesItsEvictionPolicyGivesNoSecondHolder(t *testing.T) {
	s := freshSite(t, 1, cache("volatile-lru"))
	link := proxy.New(t, s.nodes[0].Addr())
	link.Hide("maxmemory")
	link.Hide("evicted_keys")
	open := func() *redlock.Client { return s.ready(s.open([]string{link.URL()}, longGuard)) }
	holder, rival := open(), open()
	lease := lock(t, holder.Mutex("job", lasting))

	s.squeeze("job")
	requireKeptOut(t, rival.Mutex("job"))
	require.NoError(t, lease.Extend(patiently(t)))
	unlock(t, lease)
	lock(t, rival.Mutex("job"))
}
