package redlockgocron_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
	"github.com/goredlock/go-redlock/redlock/redlocktest"
	"github.com/goredlock/go-redlock/redlockgocron"
)

const interval = 7 * time.Second

// schedule runs a host whose first tick is one interval from now, and whose clock is behind by lag.
func schedule(t *testing.T, lag time.Duration, distributed gocron.SchedulerOption, job func()) {
	t.Helper()
	scheduler, err := gocron.NewScheduler(distributed)
	require.NoError(t, err)
	_, err = scheduler.NewJob(gocron.DurationJob(interval), gocron.NewTask(job), gocron.WithName("report"),
		gocron.WithStartAt(gocron.WithStartDateTime(time.Now().Add(interval+lag))))
	require.NoError(t, err)
	scheduler.Start()
	t.Cleanup(func() { assert.NoError(t, scheduler.Shutdown()) })
}

func locked(kit *redlocktest.Kit, options ...redlock.Option) gocron.SchedulerOption {
	return gocron.WithDistributedLocker(redlockgocron.NewLocker(kit.NewClient(), options...))
}

func elector(t *testing.T, kit *redlocktest.Kit) *redlockgocron.Elector {
	e := redlockgocron.NewElector(kit.NewClient(), "scheduler")
	t.Cleanup(func() { assert.NoError(t, e.Close()) })
	return e
}

func TestAShortJobRunsOnceATickOnThreeHosts(t *testing.T) {
	for name, c := range map[string]struct {
		apart   time.Duration
		options []redlock.Option
		runs    int32
	}{
		"clocks agree":             {0, nil, 10},
		"60 ms apart":              {60 * time.Millisecond, nil, 10},
		"two seconds end to end":   {time.Second, nil, 10},
		"without the minimum hold": {60 * time.Millisecond, []redlock.Option{redlock.WithMinHold(0)}, 30},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				kit := redlocktest.New(t)
				var runs atomic.Int32
				for host := range 3 {
					schedule(t, time.Duration(host)*c.apart, locked(kit, c.options...), func() { runs.Add(1) })
				}
				time.Sleep(10*interval + interval/2)
				assert.Equal(t, c.runs, runs.Load())
			})
		})
	}
}

func TestAJobThatOutlastsItsTTLStaysLocked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kit := redlocktest.New(t)
		var runs atomic.Int32
		finish := make(chan struct{})
		for host := range 3 {
			schedule(t, time.Duration(host)*time.Second, locked(kit), func() { runs.Add(1); <-finish })
		}
		time.Sleep(5*interval + interval/2)
		assert.EqualValues(t, 1, runs.Load())
		close(finish)
		time.Sleep(interval)
		assert.EqualValues(t, 2, runs.Load())
	})
}

func TestAJobStaysLockedWhenItsSchedulerStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kit := redlocktest.New(t)
		ctx, stop := context.WithCancel(t.Context())
		lock, err := redlockgocron.NewLocker(kit.Client).Lock(ctx, "report")
		require.NoError(t, err)
		stop()
		time.Sleep(2 * redlock.DefaultTTL)
		rival := redlockgocron.NewLocker(kit.NewClient())
		_, err = rival.Lock(t.Context(), "report")
		require.ErrorIs(t, err, redlock.ErrTaken)
		require.NoError(t, lock.Unlock(ctx))
		_, err = rival.Lock(t.Context(), "report")
		require.NoError(t, err)
	})
}

func TestALeaderRunsEachTickAndItsSuccessorRepeatsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kit := redlocktest.New(t)
		var early, late atomic.Int32
		leader := elector(t, kit)
		require.NoError(t, leader.IsLeader(t.Context()))
		schedule(t, 0, gocron.WithDistributedElector(leader), func() { early.Add(1) })
		schedule(t, 2*time.Second, gocron.WithDistributedElector(elector(t, kit)), func() { late.Add(1) })

		time.Sleep(3*interval + time.Millisecond)
		require.NoError(t, leader.Close())
		time.Sleep(3 * interval)
		assert.EqualValues(t, 3, early.Load())
		assert.EqualValues(t, 3, late.Load())
	})
}

func TestAHostThatStartsAsTheLeaderResignsRepeatsNoTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kit := redlocktest.New(t)
		leader := elector(t, kit)
		require.NoError(t, leader.IsLeader(t.Context()))
		go leader.Close()
		time.Sleep(2 * time.Second)
		require.ErrorIs(t, elector(t, kit).IsLeader(t.Context()), redlockgocron.ErrNotLeader)
	})
}

func TestAHostThatTakesOverFirstLetsTheLastTickPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kit := redlocktest.New(t)
		rival := kit.Hold("scheduler")
		e := elector(t, kit)
		require.ErrorIs(t, e.IsLeader(t.Context()), redlockgocron.ErrNotLeader)
		require.NoError(t, rival.Unlock(t.Context()))
		time.Sleep(2 * time.Second)
		require.ErrorIs(t, e.IsLeader(t.Context()), redlockgocron.ErrNotLeader)
		time.Sleep(redlockgocron.DefaultMinHold)
		require.NoError(t, e.IsLeader(t.Context()))
	})
}

func TestALeaderThatIsCutOffStopsAndRunsAgainLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kit := redlocktest.New(t)
		e := elector(t, kit)
		require.NoError(t, e.IsLeader(t.Context()))
		kit.Freeze(0, 1, 2)
		time.Sleep(redlock.DefaultTTL)
		require.ErrorIs(t, e.IsLeader(t.Context()), redlockgocron.ErrNotLeader)
		kit.Thaw(0, 1, 2)
		time.Sleep(3 * redlock.DefaultTTL)
		require.NoError(t, e.IsLeader(t.Context()))
	})
}

func TestAnElectorReportsABadOption(t *testing.T) {
	e := redlockgocron.NewElector(redlocktest.New(t).Client, "scheduler", redlock.WithTTL(-1))
	defer e.Close()
	require.ErrorIs(t, e.IsLeader(t.Context()), redlock.ErrInvalid)
}
