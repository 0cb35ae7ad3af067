package integration_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

// leastGuard is the shortest guard time. It leaves the TTL alone.
var leastGuard = redlock.WithGuardTime(redlock.MinGuardTime)

// freshSite gives a parallel test n fresh nodes.
func freshSite(t *testing.T, n int, options ...servers.Option) *site {
	t.Parallel()
	return siteOn(t, servers.NewFleet(t, n, options...))
}

// requireKeptOut waits for a lock for well over the time that a first use takes.
func requireKeptOut(t *testing.T, locker *redlock.Locker) {
	t.Helper()
	_, err := locker.Lock(within(t, 3*time.Second))
	require.ErrorIs(t, err, context.DeadlineExceeded, "the rival got the lock, or gave up")
}

// forEachRival takes a lock that would stay valid for an hour, and lets the nodes
// forget it. Neither a client that was running then nor a new one may get it.
func forEachRival(t *testing.T, nodes int, forget func(*site)) {
	t.Parallel()
	for _, rival := range []string{"running rival", "new rival"} {
		t.Run(rival, func(t *testing.T) {
			s := freshSite(t, nodes, servers.WithHostNetwork())
			lock(t, s.client(longGuard).Mutex("job", lasting))
			s.awaitCopies("job")
			var client *redlock.Client
			if rival == "running rival" {
				client = s.client(longGuard)
				requireTaken(t, client.Mutex("job"))
			}
			forget(s)
			if client == nil {
				client = s.open(s.nodes.URLs(), longGuard)
			}
			requireKeptOut(t, client.Mutex("job"))
			// The holder may have put its copy back in time, but another one might not have.
			require.ErrorIs(t, refusal(t, client.Mutex("other")), redlock.ErrNoQuorum)
		})
	}
}

func TestAFlushGivesNoSecondHolder(t *testing.T) {
	t.Parallel()
	for _, flush := range []string{"FLUSHALL", "FLUSHDB"} {
		for _, c := range []struct{ flushed, nodes int }{{1, 1}, {2, 3}} {
			t.Run(fmt.Sprintf("%s on %d of %d", flush, c.flushed, c.nodes), func(t *testing.T) {
				forEachRival(t, c.nodes, func(s *site) { s.on(s.nodes[:c.flushed]).do(flush) })
			})
		}
	}
}

func TestAnEmptyRestartOfEveryNodeIsNotTakenForAFirstUse(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			forEachRival(t, nodes, func(s *site) {
				s.kill()
				s.restart()
			})
		})
	}
}

func TestANodeThatResynchronisesAndIsAMasterAgainAtOnceGivesNoSecondHolder(t *testing.T) {
	forEachRival(t, 1, func(s *site) {
		s.follow(servers.New(s.t, servers.WithHostNetwork()))
		s.do("REPLICAOF", "NO", "ONE")
	})
}

func TestAFlushOfOneNodeOfABareMajorityGivesNoSecondHolder(t *testing.T) {
	s := freshSite(t, 3)
	holder, links := s.proxiedClient(longGuard)
	rival := s.around(links, longGuard)

	links[2].Apply(proxy.DropRequests)
	lease := lock(t, holder.Mutex("job", lasting))
	links[0].Apply(proxy.DropRequests) // The holder must not put its copy back.
	s.on(s.nodes[:1]).do("FLUSHALL")
	s.on(servers.Fleet{s.nodes[0], s.nodes[2]}).assertCopies("job", "")

	requireKeptOut(t, rival.Mutex("job"))
	unlock(t, lock(t, rival.Mutex("other")))
	require.NoError(t, lease.Context().Err())
}

func TestACutOffHolderWithALongTTLStopsBeforeARestartedNodeGrantsAgain(t *testing.T) {
	t.Parallel()
	longTTL := redlock.WithTTL(5 * time.Minute)
	for name, options := range map[string][]redlock.Option{
		"renewing":        {longTTL},
		"without renewal": {longTTL, redlock.WithoutRenewal()},
	} {
		t.Run(name, func(t *testing.T) {
			s := freshSite(t, 1)
			holder, links := s.proxiedClient(leastGuard)
			rival := s.around(links, leastGuard)
			held := lock(t, holder.Mutex("job", options...)).Context()

			links.apply(proxy.DropRequests)
			s.restart()
			lock(t, rival.Mutex("job"))
			require.ErrorIs(t, context.Cause(held), redlock.ErrLost)
		})
	}
}

func TestARollingRestartDoesNotHoldUpALockWithALongTTL(t *testing.T) {
	s := freshSite(t, 3)
	client := s.client(leastGuard)
	unlock(t, lock(t, client.Mutex("job")))
	for i := range s.nodes {
		s.on(s.nodes[i : i+1]).restart()
		s.client(leastGuard) // This is what doctor --wait waits for.
	}
	for _, client := range []*redlock.Client{client, s.open(s.nodes.URLs(), leastGuard)} {
		unlock(t, lock(t, client.Mutex("job", redlock.WithTTL(15*time.Minute))))
	}
}

func TestTheOnlyNodeGrantsAgainAGuardTimeAfterItsRestart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options []redlock.Option
		guard   time.Duration
	}{
		"by default":  {nil, 10 * time.Second},
		"set to 2 s":  {[]redlock.Option{redlock.WithGuardTime(2 * time.Second)}, 2 * time.Second},
		"set to zero": {[]redlock.Option{redlock.WithGuardTime(0)}, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s := freshSite(t, 1)
			client := s.client(c.options...)
			unlock(t, lock(t, client.Mutex("job")))

			s.kill()
			killed := time.Now()
			s.restart()
			health := awaitHealth(t, client, func(c *assert.CollectT, health redlock.Health) {
				assert.True(c, health.Nodes[0].Votes || !health.Nodes[0].VotesAt.IsZero(), "%+v", health.Nodes)
			})
			assert.Equal(t, c.guard, health.GuardTime)
			assert.True(t, health.Nodes[0].VotesAt.Before(time.Now().Add(c.guard+time.Second)), "%+v", health.Nodes)
			lock(t, client.Mutex("job"))
			assert.Greater(t, time.Since(killed), c.guard)
		})
	}
}
