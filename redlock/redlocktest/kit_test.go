package redlocktest_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
	"github.com/goredlock/go-redlock/redlock/redlocktest"
)

// withKit runs a test in real time, and again in a bubble.
func withKit(t *testing.T, test func(*testing.T, *redlocktest.Kit), options ...redlock.Option) {
	t.Parallel()
	run := func(t *testing.T) { test(t, redlocktest.New(t, options...)) }
	t.Run("real time", run)
	t.Run("bubble", func(t *testing.T) { synctest.Test(t, run) })
}

func lock(t *testing.T, locker *redlock.Locker) *redlock.Lease {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	lease, err := locker.Lock(ctx)
	require.NoError(t, err)
	return lease
}

func try(t *testing.T, locker *redlock.Locker) error {
	_, err := locker.TryLock(t.Context())
	return err
}

func TestARivalKeepsTheClientOutUntilItUnlocks(t *testing.T) {
	withKit(t, func(t *testing.T, kit *redlocktest.Kit) {
		rival := kit.Hold("a")
		require.ErrorIs(t, try(t, kit.Client.Mutex("a")), redlock.ErrTaken)
		require.NoError(t, rival.Unlock(t.Context()))
		lock(t, kit.Client.Mutex("a"))
		require.ErrorIs(t, try(t, kit.NewClient().Mutex("a")), redlock.ErrTaken)
	}, redlock.WithPrefix("app:"))
}

func TestLoseEndsEveryKindOfLeaseAndFreesTheLock(t *testing.T) {
	withKit(t, func(t *testing.T, kit *redlocktest.Kit) {
		c := kit.Client
		bystander := lock(t, c.Mutex("b"))
		for _, lockers := range [][]*redlock.Locker{
			{c.Mutex("a")},
			{c.Mutex("a", redlock.WithoutRenewal())},
			{c.RWMutex("a").Reader(), c.RWMutex("a", redlock.WithTTL(time.Minute)).Reader()},
			{c.Semaphore("a", 2), c.Semaphore("a", 2)},
			{c.MultiMutex([]string{"a", "z"})},
		} {
			var held []context.Context
			for _, locker := range lockers {
				held = append(held, lock(t, locker).Context())
			}
			kit.Lose("a")
			for _, ctx := range held {
				require.ErrorIs(t, context.Cause(ctx), redlock.ErrLost)
			}
			require.NoError(t, kit.Hold("a").Unlock(t.Context()))
		}
		require.NoError(t, bystander.Unlock(t.Context()))
	})
}

func TestAdvanceKeepsRenewingLeasesAndEndsTheOthers(t *testing.T) {
	withKit(t, func(t *testing.T, kit *redlocktest.Kit) {
		renewing, manual := lock(t, kit.Client.Mutex("a")), lock(t, kit.Client.Mutex("b", redlock.WithoutRenewal()))
		start := kit.Now()
		kit.Advance(3 * time.Minute)
		assert.GreaterOrEqual(t, kit.Now().Sub(start), 3*time.Minute)
		assert.True(t, renewing.Until().After(kit.Now()))
		require.NoError(t, renewing.Unlock(t.Context()))
		require.ErrorIs(t, context.Cause(manual.Context()), redlock.ErrLost)
		kit.Hold("b")
	})
}

func TestAdvanceKeepsAShortLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kit := redlocktest.New(t, redlock.WithTTL(100*time.Millisecond))
		lease := lock(t, kit.Client.Mutex("a"))
		kit.Advance(5 * time.Second)
		require.NoError(t, lease.Unlock(t.Context()))
	})
}

func TestALeaseSurvivesAMinorityOfFaultsAndNoMore(t *testing.T) {
	withKit(t, func(t *testing.T, kit *redlocktest.Kit) {
		kit.Stop(0)
		kit.Freeze(1)
		lease := lock(t, kit.Client.Mutex("a"))
		kit.Advance(time.Minute)
		require.NoError(t, lease.Context().Err())

		kit.Freeze(2)
		kit.Advance(redlock.DefaultTTL)
		require.ErrorIs(t, context.Cause(lease.Context()), redlock.ErrLost)
		require.ErrorIs(t, try(t, kit.Client.Mutex("b")), redlock.ErrNoQuorum)

		kit.Thaw(1, 2)
		require.NoError(t, try(t, kit.Client.Mutex("c")))
	})
}

func TestRestartedNodesGrantAfterTheGuardTime(t *testing.T) {
	withKit(t, func(t *testing.T, kit *redlocktest.Kit) {
		kit.Stop(0)
		kit.Restart(0, 1, 2)
		require.ErrorIs(t, try(t, kit.Client.Mutex("a")), redlock.ErrNoQuorum)
		kit.Advance(time.Minute)
		require.NoError(t, try(t, kit.Client.Mutex("a")))
	})
}

func TestMisuseFailsLoudly(t *testing.T) {
	kit := redlocktest.Start()
	defer kit.Close()
	kit.Hold("held")
	kit.Stop(4)
	for want, misuse := range map[string]func(){
		`redlocktest: cannot lose "free": nobody holds it`:                               func() { kit.Lose("free") },
		`redlocktest: cannot hold "held": redlock: lock is taken: "held"`:                func() { kit.Hold("held") },
		"redlocktest: there is no node 5; they are 0 to 4":                               func() { kit.Stop(5) },
		"redlocktest: cannot advance by -1s":                                             func() { kit.Advance(-time.Second) },
		"redlocktest: cannot make a client: redlock: invalid argument: an option is nil": func() { kit.NewClient(nil) },
	} {
		assert.PanicsWithValue(t, want, misuse)
	}
	assert.Panics(t, func() { kit.Thaw(4) })
}

func TestADayPassesAtOnceAndEndsOnlyTheLeasesThatItShould(t *testing.T) {
	kit := redlocktest.New(t)
	var renewals atomic.Int32
	client := kit.NewClient(redlock.WithObserver(func(_ context.Context, event redlock.Event) {
		if event.Kind == redlock.EventRenew {
			renewals.Add(1)
		}
	}))
	held := map[string]context.Context{}
	for name, options := range map[string][]redlock.Option{
		"renewing": nil, "capped": {redlock.WithMaxHold(time.Hour)},
		"an hour": {redlock.WithoutRenewal(), redlock.WithTTL(time.Hour)}, "two days": {redlock.WithoutRenewal(), redlock.WithTTL(48 * time.Hour)},
	} {
		lease, err := client.Mutex(name, options...).Lock(t.Context())
		require.NoError(t, err)
		held[name] = lease.Context()
	}
	before := kit.Now()
	kit.Advance(24 * time.Hour)
	assert.GreaterOrEqual(t, kit.Now().Sub(before), 24*time.Hour)
	assert.Less(t, renewals.Load(), int32(100))
	for name, lasts := range map[string]bool{"renewing": true, "capped": false, "an hour": false, "two days": true} {
		assert.Equal(t, lasts, held[name].Err() == nil, name)
		_, err := kit.Client.Mutex(name).TryLock(t.Context())
		assert.Equal(t, lasts, errors.Is(err, redlock.ErrTaken), "%s: %v", name, err)
	}
}

func TestAMutexSurvivesEvictionAndAFlushWhichStopsNewLocksForAWhile(t *testing.T) {
	kit, all := redlocktest.New(t), []int{0, 1, 2, 3, 4}
	lease := kit.Hold("held")
	kit.Evict(all...)
	_, err := kit.Client.Mutex("held").TryLock(t.Context())
	require.ErrorIs(t, err, redlock.ErrTaken)
	kit.Flush(all...)
	_, err = kit.Client.Mutex("other").TryLock(t.Context())
	require.ErrorIs(t, err, redlock.ErrNoQuorum)
	kit.Advance(15 * time.Second)
	kit.Hold("other")
	require.NoError(t, lease.Unlock(t.Context()))
}
