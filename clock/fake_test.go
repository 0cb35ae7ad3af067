package clock_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
)

func assertPassed(t *testing.T, c clock.Clock, since clock.Instant, mono, wall time.Duration) {
	t.Helper()
	now := c.Now()
	assert.InDelta(t, mono, now.Sub(since), slack, "monotonic")
	assert.InDelta(t, wall, now.Wall-since.Wall, slack, "wall")
}

func TestAFakeAndItsTimersDriftAtItsRate(t *testing.T) {
	for _, rate := range []float64{0.001, 0.3, 0.99, 1, 1.01, 7} {
		synctest.Test(t, func(t *testing.T) {
			c := clock.NewFake(rate)
			began := c.Now()
			time.Sleep(time.Second)
			gained := time.Duration(rate * float64(time.Second))
			assertPassed(t, c, began, gained, gained)

			began, realStart := c.Now(), time.Now()
			require.NoError(t, timing.Sleep(t.Context(), c, gained, nil))
			assert.GreaterOrEqual(t, c.Now().Sub(began), gained, "a timer is never early")
			assert.InDelta(t, time.Second, time.Since(realStart), float64(10*time.Microsecond))
		})
	}
}

func TestAStillFakeMovesOnlyWhenAdvanced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clock.NewFake(0)
		began := c.Now()
		time.Sleep(time.Hour)
		assertPassed(t, c, began, 0, 0)
		c.Advance(time.Minute)
		assertPassed(t, c, began, time.Minute, time.Minute)
	})
}

func TestSleepingForNoTimeReturnsOnAStillFake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clock.NewFake(0)
		require.NoError(t, timing.Sleep(t.Context(), c, 0, nil))
		require.NoError(t, timing.Sleep(t.Context(), c, -time.Second, nil))
	})
}

func TestAJumpMovesTheWallClockAlone(t *testing.T) {
	c := clock.NewFake(0)
	began := c.Now()
	timer := c.AfterFunc(time.Second, func() {})
	c.Jump(time.Hour)
	assertPassed(t, c, began, 0, time.Hour)
	c.Jump(-3 * time.Hour)
	c.Advance(0)
	assertPassed(t, c, began, 0, -2*time.Hour)
	assert.True(t, timer.Stop(), "the timer is still pending")
}

func TestAPauseStopsTheMonotonicClockAndTimersButNotTheWall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clock.NewFake(1)
		began := c.Now()
		var rang atomic.Bool
		c.AfterFunc(3*time.Second, func() { rang.Store(true) })
		time.Sleep(time.Second)
		c.Pause()
		time.Sleep(time.Hour)
		c.Advance(time.Hour)
		c.Resume()
		assertPassed(t, c, began, time.Second, 2*time.Hour+time.Second)

		time.Sleep(2*time.Second - time.Millisecond)
		assert.False(t, rang.Load())
		time.Sleep(2 * time.Millisecond)
		assert.True(t, rang.Load())
	})
}

func TestAdvanceRunsTimersInOrderEachAtItsOwnTime(t *testing.T) {
	c := clock.NewFake(0)
	began := c.Now()
	var calls []string
	note := func(name string) func() {
		return func() { calls = append(calls, name+" "+c.Now().Sub(began).String()) }
	}
	c.AfterFunc(5*time.Second+1, note("too late"))
	c.AfterFunc(5*time.Second, note("last"))
	c.AfterFunc(2*time.Second, note("first"))
	c.AfterFunc(2*time.Second, note("tied"))
	c.AfterFunc(time.Second, func() { c.AfterFunc(2*time.Second, note("nested")) })
	c.Advance(5 * time.Second)
	assert.Equal(t, []string{"first 2s", "tied 2s", "nested 3s", "last 5s"}, calls)
}

func TestStopAndResetSayWhetherTheTimerWasPending(t *testing.T) {
	c := clock.NewFake(0)
	calls := 0
	timer := c.AfterFunc(time.Second, func() { calls++ })
	assert.True(t, timer.Reset(time.Minute))
	c.Advance(time.Minute - 1)
	assert.Zero(t, calls)
	c.Advance(1)
	assert.Equal(t, 1, calls)

	assert.False(t, timer.Reset(time.Second))
	assert.True(t, timer.Stop())
	assert.False(t, timer.Stop())
	c.Advance(time.Hour)
	assert.Equal(t, 1, calls)
}

// slack covers the nanoseconds by which a fake rings late.
const slack = float64(10 * time.Nanosecond)

func TestADeadlineIsReachedWhenEitherClockSaysSo(t *testing.T) {
	now := clock.Real{}.Now()
	deadline := now.Add(time.Second)
	assert.False(t, deadline.Add(-1).Reached(deadline))
	assert.True(t, deadline.Reached(deadline))
	assert.True(t, clock.Instant{Mono: now.Mono, Wall: deadline.Wall}.Reached(deadline), "after a suspend")
	assert.True(t, clock.Instant{Mono: deadline.Mono, Wall: 0}.Reached(deadline), "with the wall clock set back")
}
