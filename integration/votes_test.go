package integration_test

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

func evicting() servers.Option {
	return servers.WithArgs("--maxmemory", "64mb", "--maxmemory-policy", "volatile-lru")
}

func TestUnfitNodesGetNoVoteAndLockSaysWhyAtOnce(t *testing.T) {
	t.Parallel()
	for reason, startThree := range map[string]func(*testing.T) servers.Fleet{
		"is a replica": func(t *testing.T) servers.Fleet {
			return servers.NewFleet(t, 3, servers.ReplicaOf(servers.New(t, servers.WithHostNetwork())))
		},
		"is a Sentinel": func(t *testing.T) servers.Fleet { return servers.NewSentinelGroup(t).Sentinels },
		"cluster mode":  func(t *testing.T) servers.Fleet { return servers.NewFleet(t, 3, servers.WithCluster()) },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			unfit := startThree(t)

			s := siteOn(t, slices.Concat(unfit, healthy[:2]))
			err := requireHopeless(t, s.open(s.nodes.URLs()).Mutex("job"))
			require.ErrorContains(t, err, reason)
			require.ErrorContains(t, err, unfit[0].Addr())

			s = siteOn(t, slices.Concat(unfit[:2], healthy[:3]))
			client := s.open(s.nodes.URLs())
			unlock(t, lock(t, client.Mutex("job")))
			for _, node := range awaitVoters(t, client, 3).Nodes[:2] {
				assert.ErrorContains(t, node.Reason, reason)
			}
		})
	}
}

func TestEvictingNodesVoteWithOrWithoutTheWaiver(t *testing.T) {
	t.Parallel()
	nodes := servers.NewFleet(t, 3, evicting())
	for _, options := range [][]redlock.Option{nil, {redlock.UnsafeAllowEviction()}} {
		s := siteOn(t, nodes)
		s.exercise(s.open(nodes.URLs(), options...))
	}
}

func TestARunningNodeIsGuardedWhenItStartsOrStopsEvicting(t *testing.T) {
	t.Parallel()
	s := siteOn(t, servers.NewFleet(t, 3, servers.WithArgs("--maxmemory", "64mb")))
	const guard = 4 * time.Second
	client := s.client(redlock.WithGuardTime(guard))
	for _, policy := range []string{"allkeys-lru", "noeviction"} {
		began := time.Now()
		s.on(s.nodes[:2]).do("CONFIG", "SET", "maxmemory-policy", policy)
		awaitGuarded(t, client, 0, 1)
		unlock(t, lock(t, client.Mutex("job")))
		assert.Greater(t, time.Since(began), guard, policy)
		assert.Equal(t, policy != "noeviction", awaitVoters(t, client, 3).Nodes[0].MayEvict, policy)
	}
}

func TestHealthDescribesEachNodeAndCountsTheSpareOnes(t *testing.T) {
	s := ownSite(t)
	client := s.client()
	health := awaitVoters(t, client, 5)
	assert.Equal(t, 3, health.Quorum)
	for i, node := range health.Nodes {
		assert.Equal(t, s.nodes[i].Addr(), node.Address)
		assert.Equal(t, "master", node.Role)
		assert.Regexp(t, `\d+\.\d+\.\d+`, node.Version)
		assert.Positive(t, node.RoundTrip)
		assert.Less(t, node.ClockOffset.Abs(), time.Second)
		require.NoError(t, node.Reason)
	}

	s.on(s.nodes[0:1]).kill()
	s.on(s.nodes[1:2]).pause()
	began := time.Now()
	s.on(s.nodes[2:3]).restart()
	awaitGuarded(t, client, 2)
	health = awaitVoters(t, client, 2)
	assert.Equal(t, -1, health.Spare)
	for _, node := range health.Nodes[:3] {
		require.Error(t, node.Reason)
	}
	assert.WithinRange(t, health.Nodes[2].VotesAt, began.Add(redlock.DefaultGuardTime), time.Now().Add(redlock.DefaultGuardTime+2*time.Second))
}

func TestTheLoggerHearsOfLostAndRegainedVotesAndLostLocks(t *testing.T) {
	s, log := ownSite(t), new(transcript)
	client := s.client(append(quickGuard, redlock.WithLogger(slog.New(slog.NewTextHandler(log, nil))))...)
	lease := lock(t, client.Mutex("job"))
	awaitLine := func(pattern string) {
		eventually(t, func(c *assert.CollectT) { assert.Regexp(c, pattern, log.String()) })
	}
	assert.Empty(t, log.String())

	s.on(s.nodes[:3]).kill()
	awaitLoss(t, lease)
	awaitLine(`WARN .*lost its vote.* node=` + s.nodes[0].Addr())
	awaitLine(`WARN .*lock lost.*job`)
	s.on(s.nodes[:3]).restart()
	awaitLine(`INFO .*votes again.* node=` + s.nodes[0].Addr())
}
