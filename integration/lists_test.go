package integration_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

// list narrows the site to the nodes with these letters: "ade" is the first, fourth and fifth.
func (s *site) list(letters string) *site {
	var nodes servers.Fleet
	for _, letter := range letters {
		nodes = append(nodes, s.nodes[letter-'a'])
	}
	return s.on(nodes)
}

func TestClientsWithDifferingListsExcludeEachOther(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		nodes         int
		holder, rival string
	}{{3, "a", "abc"}, {3, "abc", "a"}, {5, "abc", "ade"}} {
		t.Run(c.holder+" holds against "+c.rival, func(t *testing.T) {
			s, guard := freshSite(t, c.nodes), redlock.WithGuardTime(3*time.Second)
			lease := lock(t, s.list(c.holder).client(guard).Mutex("job", lasting))
			rival := s.open(s.list(c.rival).nodes.URLs(), guard)
			waiting := start(patiently(t), rival.Mutex("job").Lock)

			// Once all its nodes vote, only the shared node stands between the rival and the lock.
			awaitHealth(t, rival, func(c *assert.CollectT, health redlock.Health) {
				for _, node := range health.Nodes {
					assert.NoError(c, node.Reason)
				}
			})
			unlock(t, lock(t, rival.Mutex("other")))
			requireKeptOut(t, rival.Mutex("job"))
			require.Empty(t, waiting)
			require.NoError(t, lease.Extend(patiently(t)))
			unlock(t, lease)
			granted(t, waiting)
		})
	}
}

func loggingTo(log *transcript) redlock.Option {
	return redlock.WithLogger(slog.New(slog.NewTextHandler(log, nil)))
}

func TestHealthAndTheLogShowAnotherListWhileItIsInUse(t *testing.T) {
	const warning = "redlock: another node list is in use"
	s, log := freshSite(t, 3), new(transcript)
	client := s.client(leastGuard, loggingTo(log))
	lock(t, client.Mutex("job"))
	assert.Empty(t, awaitVoters(t, client, 3).OtherLists)
	assert.NotContains(t, log.String(), warning)

	other := s.open(s.list("ab").nodes.URLs(), leastGuard)
	lock(t, other.Mutex("other"))
	awaitHealth(t, client, func(c *assert.CollectT, health redlock.Health) {
		require.Len(c, health.OtherLists, 1)
		assert.NotEmpty(c, health.OtherLists[0].ID)
		assert.Equal(c, 2, health.OtherLists[0].Size)
		assert.ElementsMatch(c, s.list("ab").nodes.Addrs(), health.OtherLists[0].Shared)
		assert.Contains(c, log.String(), warning)
	})

	require.NoError(t, other.Close())
	awaitHealth(t, client, func(c *assert.CollectT, health redlock.Health) { assert.Empty(c, health.OtherLists) })
}

func TestHealthAndTheLogShowAnotherGuardTime(t *testing.T) {
	const warning = "redlock: another guard time is in use"
	s, log := sharedSite(t), new(transcript)
	client := s.client(loggingTo(log))
	lock(t, client.Mutex("job"))
	lock(t, s.client().Mutex("alike"))
	assert.Empty(t, awaitVoters(t, client, len(s.nodes)).OtherGuardTimes)
	assert.NotContains(t, log.String(), warning)

	lock(t, s.client(redlock.WithGuardTime(time.Minute)).Mutex("other"))
	awaitHealth(t, client, func(c *assert.CollectT, health redlock.Health) {
		assert.Equal(c, redlock.DefaultGuardTime, health.GuardTime)
		assert.Equal(c, []time.Duration{time.Minute}, health.OtherGuardTimes)
		assert.Empty(c, health.OtherLists)
		assert.Contains(c, log.String(), warning)
	})
}
