package integration_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/redlock"
)

// withExpiringLease runs a test on a lease that runs out: once with a holder that
// knows, and once with one whose clocks hide it, so that the nodes must tell.
func withExpiringLease(t *testing.T, test func(*site, *redlock.Lease)) {
	t.Parallel()
	for name, deceived := range map[string]bool{"true clock": false, "stopped clock": true} {
		t.Run(name, func(t *testing.T) {
			s, watch := sharedSite(t), clock.NewFake(1)
			client, ttl := s.client(redlock.WithClock(watch)), time.Second
			if deceived {
				ttl = time.Hour // The test ends it on the nodes, once the clocks have stopped.
			}
			lease := lock(t, client.Mutex("job", redlock.WithTTL(ttl), redlock.WithoutRenewal()))
			if deceived {
				s.awaitCopies("job")
				watch.Pause()
				defer watch.Resume()
				s.do("PEXPIRE", s.key("job"), 1)
			}
			test(s, lease)
		})
	}
}

func TestAnExpiredHolderCannotExtendOrReleaseItsSuccessorsLock(t *testing.T) {
	withExpiringLease(t, func(s *site, expired *redlock.Lease) {
		s.awaitNoKeys()
		successor := lock(s.t, s.client(lasting).Mutex("job"))
		value := s.awaitCopies("job")

		require.ErrorIs(s.t, expired.Extend(patiently(s.t)), redlock.ErrLost)
		seen := newMonitor(s.t, s.nodes[0])
		require.ErrorIs(s.t, expired.Unlock(patiently(s.t)), redlock.ErrLost)
		seen.until(s.queueKey("job"))

		s.assertCopies("job", value)
		assert.Greater(s.t, command(s.t, s.nodes[0], "TTL", s.key("job")), int64(3000))
		unlock(s.t, successor)
	})
}

func TestAnExpiredHolderCannotExtendAfterItsSuccessorHasLeft(t *testing.T) {
	withExpiringLease(t, func(s *site, expired *redlock.Lease) {
		unlock(s.t, lock(s.t, s.client().Mutex("job")))
		require.ErrorIs(s.t, expired.Extend(patiently(s.t)), redlock.ErrLost)
		awaitLoss(s.t, expired)
		s.awaitNoKeys()
	})
}

func TestAResentReleaseSparesTheNextHolder(t *testing.T) {
	s := sharedSite(t)
	client, links := s.proxiedClient(lasting)
	first := lock(t, client.Mutex("job"))
	firstValue := s.awaitCopies("job")

	links.when(firstValue, proxy.DropReplies)
	released := inBackground(func() error { return first.Unlock(t.Context()) })
	s.awaitNoKeys()
	second := lock(t, s.client(lasting).Mutex("job"))
	secondValue := s.awaitCopies("job")

	for i, link := range links {
		seen := newMonitor(t, s.nodes[i])
		link.Heal()
		seen.until(firstValue)
	}
	require.NotErrorIs(t, receive(t, released), redlock.ErrLost)
	s.assertCopies("job", secondValue)
	unlock(t, second)
}

func TestACutOffHolderIsToldBeforeAnyoneElseEnters(t *testing.T) {
	s := sharedSite(t)
	// The wide allowance for drift is the time that a loaded machine has to run the timer.
	client, links := s.proxiedClient(redlock.WithTTL(3*time.Second), redlock.WithDriftFactor(0.25))
	rival := s.client().Mutex("job")
	lease := lock(t, client.Mutex("job"))
	done := lease.Context().Done()

	links.apply(proxy.DropRequests | proxy.DropReplies)
	lock(t, rival)
	select {
	case <-done:
	default:
		require.Fail(t, "the holder's context is still live")
	}
	require.ErrorIs(t, context.Cause(lease.Context()), redlock.ErrLost)
}

func TestALockSurvivesARollingRestartOfEveryNode(t *testing.T) {
	s := ownSite(t)
	holder, rival := s.client(), s.client()
	lease := lock(t, holder.Mutex("job"))
	value := s.awaitCopies("job")

	for i := range s.nodes {
		s.on(s.nodes[i : i+1]).restart()
		next := time.After(3 * time.Second)
		require.Equal(t, value, s.awaitCopies("job"))
		requireTaken(t, rival.Mutex("job"))
		<-next
	}
	require.NoError(t, lease.Context().Err())
	require.NoError(t, lease.Extend(patiently(t)))
	requireTaken(t, rival.Mutex("job"))
	unlock(t, lease)
}

func TestAServerListedTwiceCountsOnce(t *testing.T) {
	s := ownSite(t)
	for name, aliases := range map[string][]string{
		"two names":     {proxy.New(t, s.nodes[0].Addr()).URL(), proxy.New(t, s.nodes[1].Addr()).URL()},
		"two databases": {s.nodes[0].URL() + "/1", s.nodes[1].URL() + "/1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := siteOn(t, s.nodes)
			third := proxy.New(t, s.nodes[2].Addr())
			client := s.open(append(append(s.nodes[:2].URLs(), third.URL()), aliases...))
			awaitHealth(t, client, func(c *assert.CollectT, health redlock.Health) {
				assert.Zero(c, health.Spare)
				for _, node := range health.Nodes {
					if !node.Votes {
						assert.ErrorContains(c, node.Reason, "same server")
					}
				}
			})
			unlock(t, lock(t, client.Mutex("job")))

			require.NoError(t, third.Close())
			require.ErrorIs(t, refusal(t, client.Mutex("other")), redlock.ErrNoQuorum, "four addresses answer, from two servers")
		})
	}
}

func TestALockTakenAgainAfterAnOutageRenews(t *testing.T) {
	s := ownSite(t)
	mutex := s.client(redlock.WithTTL(shortTTL)).Mutex("job")
	lost := lock(t, mutex)
	s.on(s.nodes[:3]).pause()
	awaitLoss(t, lost)
	s.resume()

	lease := lock(t, mutex)
	awaitRenewals(t, lease, 2*shortTTL)
	requireTaken(t, s.client().Mutex("job"))
	require.ErrorIs(t, lost.Unlock(patiently(t)), redlock.ErrLost)
	unlock(t, lease)
}

// awaitRenewals returns once renewals have moved the end of a lease on by this much.
func awaitRenewals(t *testing.T, lease *redlock.Lease, by time.Duration) {
	t.Helper()
	goal := lease.Until().Add(by)
	eventually(t, func(c *assert.CollectT) {
		assert.True(c, lease.Until().After(goal) || lease.Context().Err() != nil)
	})
	require.NoError(t, context.Cause(lease.Context()))
}

func TestAFailedExtensionLeavesTheLeaseAsItWas(t *testing.T) {
	s := sharedSite(t)
	client, links := s.proxiedClient(lasting, longGuard)
	lease := lock(t, client.Mutex("job"))
	value, until := s.awaitCopies("job"), lease.Until()

	links[:3].apply(proxy.HoldReplies)
	require.ErrorIs(t, lease.Extend(patiently(t)), redlock.ErrNoQuorum)
	assert.Equal(t, until, lease.Until())
	links.heal()
	s.ready(client)

	s.assertCopies("job", value)
	require.NoError(t, lease.Extend(patiently(t)))
	assert.True(t, lease.Until().After(until))
}

func TestARenewalPutsBackAMissingCopyButNotALostLock(t *testing.T) {
	s := sharedSite(t)
	lease := lock(t, s.client(lasting, longGuard).Mutex("job"))
	value := s.awaitCopies("job")

	s.on(s.nodes[:2]).do("DEL", s.key("job"))
	require.NoError(t, lease.Extend(patiently(t)))
	require.Equal(t, value, s.awaitCopies("job"))

	s.on(s.nodes[:3]).do("DEL", s.key("job"))
	require.ErrorIs(t, lease.Extend(patiently(t)), redlock.ErrLost)
	s.on(s.nodes[:3]).assertCopies("job", "")
}

func TestALeaseWonByABareMajoritySurvivesTheDeathOfOneOfThem(t *testing.T) {
	s := ownSite(t)
	latecomers := s.on(s.nodes[3:])
	latecomers.occupy("job", time.Hour)
	lease := lock(t, s.client(lasting).Mutex("job"))
	require.NoError(t, lease.Extend(patiently(t))) // The other nodes have now refused their copies.

	s.on(s.nodes[:1]).kill()
	latecomers.do("DEL", s.key("job"))
	eventually(t, func(c *assert.CollectT) { assert.NoError(c, lease.Extend(t.Context())) })
}

func TestEachKindOfLockRenewsOnNodesThatAreOutOfMemory(t *testing.T) {
	s := ownSite(t)
	for kind, locker := range lockersOfEachKind(s.client(lasting)) {
		lease := lock(t, locker)
		s.awaitKey("job")
		s.do("CONFIG", "SET", "maxmemory", 1)
		require.NoError(t, lease.Extend(patiently(t)), kind)
		unlock(t, lease)
		s.do("CONFIG", "SET", "maxmemory", 0)
	}
}

func TestTheMaximumHoldEndsARenewingLease(t *testing.T) {
	const limit = 2 * shortTTL
	s := sharedSite(t)
	mutex := s.client().Mutex("job", redlock.WithTTL(shortTTL), redlock.WithMaxHold(limit))

	began := time.Now()
	err := mutex.Do(patiently(t), func(ctx context.Context) error {
		<-ctx.Done()
		return nil
	})
	require.ErrorIs(t, err, redlock.ErrLost)
	require.ErrorContains(t, err, "maximum hold")
	assert.GreaterOrEqual(t, time.Since(began), limit)
}
