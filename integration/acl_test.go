package integration_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

// evictingRules are needed as well on a node that may evict.
const evictingRules = "+hdel +hmget +hrandfield +hscan"

// aclSite returns a site, and its URLs for a user with these rules.
func aclSite(t *testing.T, rules string, options ...servers.Option) (s *site, urls []string) {
	s = ownSite(t, append(options, servers.WithPassword("admin"), servers.WithUser("app", "secret", strings.Fields(rules)...))...)
	s.prefix = "locks:"
	for _, node := range s.nodes {
		urls = append(urls, node.URLAs("app", "secret"))
	}
	return s, urls
}

func TestTheMinimalACLServesEveryFeatureAndHasNoRuleToSpare(t *testing.T) {
	testMinimalACL(t, servers.MinimalRules, servers.MinimalRules)
}

func TestTheMinimalACLForEvictingNodesServesEveryFeatureAndAddsNoRuleToSpare(t *testing.T) {
	testMinimalACL(t, servers.MinimalRules+" "+evictingRules, evictingRules, evicting())
}

// testMinimalACL checks that the rules deny the client nothing, and that it uses each of the needed ones.
func testMinimalACL(t *testing.T, rules, needed string, options ...servers.Option) {
	s, urls := aclSite(t, rules, options...)
	first := s.nodes[0]
	demote(t, first) // Only a node that has been promoted gets its record stamped.
	command(t, first, "REPLICAOF", "NO", "ONE")
	s.do("CONFIG", "RESETSTAT")
	client := s.open(urls, redlock.WithGuardTime(0), redlock.WithTTL(shortTTL))
	s.exercise(client)
	useEveryFeature(s, client)

	for _, node := range s.nodes {
		assert.Empty(t, command(t, node, "ACL", "LOG"))
	}
	used, err := first.Info("commandstats")
	require.NoError(t, err)
	for rule := range strings.FieldsSeq(needed) {
		if name, ok := strings.CutPrefix(rule, "+"); ok {
			assert.Contains(t, used, "cmdstat_"+name)
		}
	}
}

func useEveryFeature(s *site, client *redlock.Client) {
	t, ctx := s.t, patiently(s.t)
	for kind, locker := range lockersOfEachKind(client) {
		lease := lock(t, locker)
		require.NoError(t, lease.Extend(ctx), kind)
		lease, err := client.Resume(ctx, detach(t, lease))
		require.NoError(t, err, kind)
		locks, err := client.List(ctx, "job")
		require.NoError(t, err, kind)
		assert.NotEmpty(t, locks, kind)

		waiter := start(ctx, client.Mutex("job").Lock)
		awaitWaiters(t, client, "job", 1)
		unlock(t, lease)
		unlock(t, granted(t, waiter))
	}
	permits := client.Semaphore("api", 2)
	lock(t, permits)
	for range 30 { // Half of these first choose the seat that is in use.
		unlock(t, lock(t, permits))
	}
	_, err := client.Break(ctx, "api")
	require.NoError(t, err)
	_, err = client.UnsafeDelete(ctx, "api")
	require.NoError(t, err)
	_, err = client.OncePer(ctx, "report", time.Hour, nothing)
	require.NoError(t, err)

	lease := lock(t, client.Mutex("job"))
	fence(t, lease)
	s.awaitCopies("report~redlock:done")
	s.on(s.nodes[4:]).do("FLUSHALL")
	s.awaitCopies("report~redlock:done") // The client scans the other nodes for it.

	seen := newMonitor(t, s.nodes[0])
	command(t, s.nodes[0], "CLIENT", "KILL", "USER", "app")
	seen.until(`"PING"`) // It ends the repair of a node that has reconnected.
	unlock(t, lease)
}

func TestWaitersPollWherePubSubIsDenied(t *testing.T) {
	t.Parallel()
	for name, rules := range map[string]string{"channels": "~* resetchannels +@all", "commands": "~* &* +@all -@pubsub"} {
		t.Run(name, func(t *testing.T) {
			s, urls := aclSite(t, rules)
			client := s.ready(s.open(urls, lasting))
			holder := lock(t, client.Mutex("job"))
			served := lineUp(t, client, []*redlock.Locker{s.open(urls).Mutex("job"), s.open(urls).Mutex("job")})
			assert.Empty(t, s.channels())
			unlock(t, holder)
			assert.Equal(t, []int{0, 1}, served())
		})
	}
}

func TestNodesThatDenyINFOVoteOnlyWithTheWaiver(t *testing.T) {
	s, urls := aclSite(t, "~* &* +@all -@dangerous")
	err := requireHopeless(t, s.open(urls).Mutex("job"))
	require.ErrorContains(t, err, "+info")
	require.ErrorContains(t, err, "UnsafeAllowUnknownUptime")
	s.exercise(s.open(urls, redlock.UnsafeAllowUnknownUptime()))
}

func TestAUserWhoMayNotWriteTheKeysIsToldAtOnce(t *testing.T) {
	s, urls := aclSite(t, "~other:* &* +@all")
	require.ErrorContains(t, requireHopeless(t, s.open(urls).Mutex("job")), "NOPERM")
}
