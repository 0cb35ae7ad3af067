package integration_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

func TestAFrozenOrDeadMinorityCostsNoTimeAndLeavesNothingBehind(t *testing.T) {
	for name, fault := range map[string]struct {
		nodes      int
		harm, mend func(*site)
	}{
		"one frozen": {1, (*site).pause, (*site).resume},
		"two frozen": {2, (*site).pause, (*site).resume},
		"two dead":   {2, (*site).kill, (*site).restart},
	} {
		t.Run(name, func(t *testing.T) {
			s, board := siteOn(t, servers.NewFleet(t, 5)), new(switchboard)
			client := s.ready(s.connect(s.pools(s.nodes.URLs(), board.option()), quickGuard...))
			usual := medianCycle(t, client, 50)
			goroutines, heap := runtime.NumGoroutine(), liveHeap()

			fault.harm(s.on(s.nodes[:fault.nodes]))
			// A client that waited for the failed nodes would take a timeout each time.
			assert.Less(t, medianCycle(t, client, 500), 10*usual+50*time.Millisecond)
			assert.Less(t, runtime.NumGoroutine(), goroutines+20)
			assert.LessOrEqual(t, len(board.sockets()), len(s.nodes))
			assert.Less(t, liveHeap()-heap, int64(256<<10))

			fault.mend(s.on(s.nodes[:fault.nodes]))
			s.ready(client)
			s.awaitNoKeys()
		})
	}
}

func medianCycle(t *testing.T, client *redlock.Client, cycles int) time.Duration {
	t.Helper()
	ctx, took := patiently(t), make([]time.Duration, cycles)
	for i := range took {
		began := time.Now()
		lease, err := client.Mutex(fmt.Sprint("job", i), lasting).TryLock(ctx)
		require.NoError(t, err)
		require.NoError(t, lease.Unlock(ctx))
		took[i] = time.Since(began)
	}
	slices.Sort(took)
	return took[cycles/2]
}

func TestTwoGrantsTwoRefusalsAndASilenceAreDecidedInTimeAndRolledBack(t *testing.T) {
	s := ownSite(t)
	client := s.client(lasting)
	s.on(s.nodes[2:4]).occupy("job", time.Hour)
	s.on(s.nodes[4:]).pause()

	began := time.Now()
	requireTaken(t, client.Mutex("job"))
	assert.Less(t, time.Since(began), voteLimit+slack)

	s.on(s.nodes[:2]).awaitNoKeys()
	s.resume()
	s.ready(client)
	s.on(s.nodes[4:]).awaitNoKeys()
	s.on(s.nodes[2:4]).assertCopies("job", foreignValue)
}

func TestTwoReachableNodesOfFiveAreNoQuorum(t *testing.T) {
	s := ownSite(t)
	client := s.client(lasting)
	s.on(s.nodes[2:]).kill()

	err := refusal(t, client.Mutex("job"))
	require.ErrorIs(t, err, redlock.ErrNoQuorum)
	require.NotErrorIs(t, err, redlock.ErrTaken)
	for _, address := range s.nodes[2:].Addrs() {
		require.ErrorContains(t, err, address)
	}
	assert.NotContains(t, err.Error(), "\n")
	s.on(s.nodes[:2]).awaitNoKeys()

	_, err = client.Mutex("job").Lock(within(t, time.Second))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorIs(t, err, redlock.ErrNoQuorum)
}

func TestFourNodesSplitEvenlyAreContention(t *testing.T) {
	s := ownSite(t)
	client := s.client(lasting)
	s.on(s.nodes[4:]).kill()
	s.on(s.nodes[2:4]).occupy("job", time.Hour)

	err := refusal(t, client.Mutex("job"))
	require.ErrorIs(t, err, redlock.ErrTaken)
	require.NotErrorIs(t, err, redlock.ErrNoQuorum)
	s.on(s.nodes[:2]).awaitNoKeys()
}

func TestADelayedRollbackSparesTheNextAttempt(t *testing.T) {
	s := sharedSite(t)
	first, rivals := s.on(s.nodes[:1]), s.on(s.nodes[2:])
	slowRoad, board := proxy.New(t, s.nodes[0].Addr()), new(switchboard)
	board.detour.Store(new(slowRoad.Addr()))
	others, urls := s.on(s.nodes[1:]).proxied()
	pools := append(s.pools(s.nodes[:1].URLs(), board.option()), s.pools(urls)...)
	mutex := s.ready(s.connect(pools, lasting)).Mutex("job")

	rivals.occupy("job", time.Hour)
	rollback := slowRoad.When(s.queueKey("job"), proxy.HoldRequests)
	// The vote stays open until the first node has granted, so that only the rollback is held.
	others.apply(proxy.HoldRequests)
	attempt := start(patiently(t), mutex.TryLock)
	firstValue := first.awaitCopies("job")
	others.heal()
	require.ErrorIs(t, receive(t, attempt).err, redlock.ErrTaken)
	receive(t, rollback)

	// The client reconnects, while its old connection's bytes are still on their way.
	board.detour.Store(nil)
	for _, conn := range board.sockets() {
		_ = conn.Close()
	}
	first.awaitNoKeys()
	rivals.do("DEL", s.key("job"))
	lease := lock(t, mutex)
	secondValue := s.awaitCopies("job")

	seen := newMonitor(t, s.nodes[0])
	slowRoad.Heal()
	seen.until(firstValue)
	s.assertCopies("job", secondValue)
	unlock(t, lease)
}

func TestAGrantWhoseReplyIsLostOrLateIsCleanedUp(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]proxy.Fault{"lost": proxy.DropReplies, "late": proxy.HoldReplies} {
		t.Run(name, func(t *testing.T) {
			s := sharedSite(t)
			client, links := s.proxiedClient(lasting)
			seen := newMonitor(t, s.nodes[0])
			links.apply(fault)

			err := refusal(t, client.Mutex("job"))
			require.ErrorIs(t, err, redlock.ErrNoQuorum)
			require.NotErrorIs(t, err, redlock.ErrTaken)
			eventually(t, func(c *assert.CollectT) { assert.Positive(c, seen.count(s.key("job")), "not sent: %v", err) })
			links.heal()
			s.awaitNoKeys()
			unlock(t, lock(t, client.Mutex("job")))
		})
	}
}

func TestOurOwnGrantIsNotTakenForARivalsAfterAReconnect(t *testing.T) {
	s := sharedSite(t)
	client, links := s.proxiedClient(lasting)
	seen := newMonitor(t, s.nodes[0])
	links[0].When(s.key("job"), proxy.DropReplies)
	links[3:].apply(proxy.HoldRequests) // The vote now hangs on the first node.

	call := start(patiently(t), client.Mutex("job", redlock.WithFanout(redlock.Parallel)).TryLock)
	seen.until(s.key("job"))
	links[0].Heal()
	lease := granted(t, call)
	links.heal()
	unlock(t, lease)
	s.awaitNoKeys()
}

func TestACancelledCallLeavesNoLockKeyOrRenewer(t *testing.T) {
	t.Parallel()
	check := func(s *site, client *redlock.Client, o outcome) {
		require.ErrorIs(s.t, o.err, context.Canceled)
		assert.Nil(s.t, o.lease)
		s.awaitNoKeys()
		require.NoError(s.t, client.Shutdown(patiently(s.t)), "Shutdown waits for any lease that still renews")
	}
	t.Run("before", func(t *testing.T) {
		s := sharedSite(t)
		client, seen := s.client(lasting), newMonitor(t, s.nodes[0])
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		o := receive(t, start(ctx, client.Mutex("job").Lock))
		assert.Zero(t, seen.count(s.key("job")))
		check(s, client, o)
	})
	t.Run("during the vote", func(t *testing.T) {
		s := sharedSite(t)
		client, links := s.proxiedClient(lasting)
		seen := newMonitor(t, s.nodes[0])
		links.apply(proxy.HoldReplies)
		ctx, cancel := context.WithCancel(t.Context())
		call := start(ctx, client.Mutex("job").Lock)
		seen.until(s.key("job"))
		cancel()
		o := receive(t, call)
		links.heal()
		check(s, client, o)
	})
	t.Run("during the wait", func(t *testing.T) {
		s := sharedSite(t)
		client, holder := s.client(lasting), lock(t, s.client().Mutex("job"))
		ctx, cancel := context.WithCancel(t.Context())
		call := start(ctx, client.Mutex("job").Lock)
		awaitWaiters(t, client, "job", 1)
		cancel()
		o := receive(t, call)
		require.ErrorIs(t, o.err, redlock.ErrTaken)
		unlock(t, holder)
		check(s, client, o)
	})
}

func TestAWaitOfThreeTTLsEndsInAFullLease(t *testing.T) {
	const ttl = time.Second
	s := sharedSite(t)
	mutex := s.client().Mutex("job", redlock.WithTTL(ttl), redlock.WithoutRenewal())
	free := time.Now().Add(3 * ttl)
	s.occupy("job", 3*ttl)

	until := lock(t, mutex).Until()
	assert.WithinRange(t, until, free.Add(ttl*3/4), time.Now().Add(ttl))
}

func TestAFrozenMajorityFailsALongTTLWithinTheVoteLimit(t *testing.T) {
	s := ownSite(t)
	mutex := s.client().Mutex("job", redlock.WithTTL(10*time.Hour))
	s.on(s.nodes[:3]).pause()

	began := time.Now()
	err := refusal(t, mutex)
	assert.Less(t, time.Since(began), voteLimit+slack)
	require.ErrorIs(t, err, redlock.ErrNoQuorum)
	require.NotErrorIs(t, err, context.DeadlineExceeded)
	s.on(s.nodes[3:]).awaitNoKeys()
}

func TestBadArgumentsAreInvalidBeforeAnyIO(t *testing.T) {
	s := sharedSite(t)
	client, links := s.proxiedClient()
	links.apply(proxy.HoldRequests) // A call that asked the nodes would now wait.

	for name, locker := range map[string]*redlock.Locker{
		"zero TTL":          client.Mutex("job", redlock.WithTTL(0)),
		"negative TTL":      client.Mutex("job", redlock.WithTTL(-time.Second)),
		"no validity":       client.Mutex("job", redlock.WithTTL(2*time.Millisecond)),
		"empty name":        client.Mutex(""),
		"a helper key":      client.Mutex("job~redlock:queue"),
		"no names":          client.MultiMutex(nil),
		"no permits":        client.Semaphore("job", 0),
		"a client's option": client.Mutex("job", redlock.WithPrefix("other")),
	} {
		_, err := locker.Lock(patiently(t))
		require.ErrorIs(t, err, redlock.ErrInvalid, name)
	}
	_, err := redlock.Open(nil)
	require.ErrorIs(t, err, redlock.ErrInvalid)
}

func TestTheCallAfterEveryConnectionIsKilledWorks(t *testing.T) {
	s := ownSite(t)
	client := s.client(lasting)
	for range 3 {
		s.do("CLIENT", "KILL", "TYPE", "normal")
		lease := tryLock(t, client.Mutex("job"))
		s.do("CLIENT", "KILL", "TYPE", "normal")
		unlock(t, lease)
		s.awaitNoKeys()
	}
}

func TestTheCallAfterScriptFlushWorks(t *testing.T) {
	s := ownSite(t)
	mutex := s.client(lasting).Mutex("job")
	for range 2 { // The second time, the client believes that the nodes have every script.
		lease := tryLock(t, mutex)
		s.do("SCRIPT", "FLUSH")
		require.NoError(t, lease.Extend(patiently(t)))
		s.do("SCRIPT", "FLUSH")
		fence(t, lease)
		s.do("SCRIPT", "FLUSH")
		unlock(t, lease)
		s.awaitNoKeys()
	}
}
