package integration_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// sentinelSite returns a group, and the site of its first master.
func sentinelSite(t *testing.T, options ...servers.Option) (*site, *servers.SentinelGroup) {
	t.Parallel()
	group := servers.NewSentinelGroup(t, options...)
	return siteOn(t, servers.Fleet{group.Master}), group
}

func TestOneSentinelNodeWorksWithTLSAndPasswordsOfItsOwn(t *testing.T) {
	authority := servers.NewAuthority(t)
	s, group := sentinelSite(t, servers.WithTLS(authority), servers.WithPassword("data"), servers.WithSentinelPassword("watch"))
	s.exercise(s.connect(s.pools([]string{group.URL()}, pool.WithTLS(authority.ClientConfig()))))
}

func TestSentinelsTakeATLSConfigurationOfTheirOwn(t *testing.T) {
	authority := servers.NewAuthority(t)
	s, group := sentinelSite(t, servers.WithTLS(authority))
	open := func(sentinels *servers.Authority) *redlock.Client {
		return s.connect(s.pools([]string{group.URL()}, pool.WithTLS(authority.ClientConfig()), pool.WithSentinelTLS(sentinels.ClientConfig())))
	}
	unlock(t, lock(t, open(authority).Mutex("job")))
	distrustful := open(servers.NewAuthority(t)).Mutex("job")
	eventually(t, func(c *assert.CollectT) { // On a busy machine, a handshake may time out first.
		assert.ErrorContains(c, refusal(t, distrustful), "certificate")
	})
}

func TestALockOnFiveNodesSurvivesFailOversOfTheTwoBehindSentinels(t *testing.T) {
	t.Parallel()
	groups := make([]*servers.SentinelGroup, 2)
	for i := range groups {
		groups[i] = servers.NewSentinelGroup(t)
	}
	s, urls := siteOn(t, nil), []string{}
	for _, group := range groups {
		s.nodes, urls = append(s.nodes, group.Master), append(urls, group.URL())
	}
	s.nodes, urls = append(s.nodes, healthy[:3]...), append(urls, healthy[:3].URLs()...)
	holder, rival := s.ready(s.open(urls, lasting)), s.ready(s.open(urls, longGuard))
	lease := lock(t, holder.Mutex("job"))
	value := s.awaitCopies("job")

	s.on(s.nodes[:2]).kill()
	for i, group := range groups {
		require.NoError(t, group.AwaitMaster(group.Replica))
		s.nodes[i] = group.Replica
	}
	awaitGuarded(t, rival, 0, 1)
	assert.Equal(t, value, s.awaitCopies("job"))
	requireTaken(t, rival.Mutex("job"))
	unlock(t, lease)
	lock(t, rival.Mutex("job"))
}

func TestAMasterThatDiesBeforeReplicatingALockGivesNoSecondHolder(t *testing.T) {
	s, group := sentinelSite(t)
	urls, options := []string{group.URL()}, []redlock.Option{redlock.WithGuardTime(0), redlock.WithTTL(12 * time.Second)}
	holder, rival := s.ready(s.open(urls, options...)), s.ready(s.open(urls, options...))

	// With the wrong password the replica cannot come back for what it misses.
	command(t, group.Replica, "CONFIG", "SET", "masterauth", "wrong")
	command(t, group.Master, "CLIENT", "KILL", "TYPE", "replica")
	lease := lock(t, holder.Mutex("job"))
	require.NoError(t, holder.Close()) // It must not put its copy back.
	s.kill()
	require.NoError(t, group.AwaitMaster(group.Replica))
	s.on(servers.Fleet{group.Replica}).assertCopies("job", "")

	lock(t, rival.Mutex("job"))
	assert.True(t, time.Now().After(lease.Until()), "the rival entered while the first lease was valid")
}

func TestEachFailOverAndFailBackIsGuardedAndThenServes(t *testing.T) {
	s, group := sentinelSite(t)
	client := s.ready(s.open([]string{group.URL()}, quickGuard...))
	last := token(t, client)

	for _, move := range []struct{ from, to *servers.Server }{{group.Master, group.Replica}, {group.Replica, group.Master}} {
		require.NoError(t, group.AwaitSettled())
		began := time.Now()
		eventually(t, func(c *assert.CollectT) {
			_, err := group.Sentinels[0].Do("SENTINEL", "FAILOVER", servers.MasterName)
			assert.NoError(c, err)
		})
		awaitGuarded(t, client, 0) // The guard may be over before the last Sentinel agrees.
		require.NoError(t, group.AwaitMaster(move.to))
		// The old master still takes writes, and must not be what grants.
		lease := lock(t, client.Mutex("job"))
		assert.Greater(t, time.Since(began), shortTTL+transport.ConfirmationLife)
		s.on(servers.Fleet{move.to}).awaitCopies("job")

		next := fence(t, lease)
		assert.Greater(t, next, last)
		last = next
		unlock(t, lease)
	}
}

func TestAMasterLosesItsVoteWithoutAMajorityOfItsSentinels(t *testing.T) {
	s, group := sentinelSite(t)
	client := s.ready(s.open([]string{group.URL()}))

	sentinels := s.on(group.Sentinels[1:])
	sentinels.kill()
	awaitHealth(t, client, func(c *assert.CollectT, health redlock.Health) {
		assert.ErrorContains(c, health.Nodes[0].Reason, "Sentinels")
	})
	require.ErrorContains(t, refusal(t, client.Mutex("job")), "Sentinels")

	sentinels.restart()
	lock(t, client.Mutex("job"))
}

func TestAMasterThatFailsOverAndBackOnOneConnectionIsGuarded(t *testing.T) {
	t.Parallel()
	master := servers.New(t, servers.WithHostNetwork())
	replica := servers.New(t, servers.ReplicaOf(master))
	client := siteOn(t, servers.Fleet{master}).client()

	for _, node := range []*servers.Server{master, replica} {
		eventually(t, func(c *assert.CollectT) {
			_, err := node.Do("FAILOVER")
			assert.NoError(c, err)
		})
		eventually(t, func(c *assert.CollectT) {
			replication, err := node.Info("replication")
			require.NoError(c, err)
			assert.Subset(c, replication, map[string]string{"role": "slave", "master_failover_state": "no-failover"})
		})
	}
	awaitGuarded(t, client, 0)
	require.ErrorIs(t, refusal(t, client.Mutex("job")), redlock.ErrNoQuorum)
}
