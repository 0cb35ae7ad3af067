package timing_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
)

func TestInstantsCompareOnTheMonotonicClock(t *testing.T) {
	first := clock.Real{}.Now()
	second := clock.Instant{Mono: first.Mono.Add(time.Second), Wall: first.Wall - time.Hour}
	assert.Equal(t, time.Second, second.Sub(first))
	assert.Equal(t, first, timing.Earlier(first, second))
	assert.Equal(t, first, timing.Earlier(second, first))
}

// onEachClock runs a test in a bubble, on the real clock and on a fake that keeps time.
func onEachClock(t *testing.T, test func(*testing.T, clock.Clock)) {
	t.Run("real", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, clock.Real{}) }) })
	t.Run("fake", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, clock.NewFake(1)) }) })
}

// slack covers the nanoseconds by which a fake rings late.
const slack = float64(10 * time.Nanosecond)

func TestSleepEndsAtItsTimeOrWhenWokenOrCancelled(t *testing.T) {
	onEachClock(t, func(t *testing.T, c clock.Clock) {
		began := c.Now()
		assert.Equal(t, time.Duration(time.Now().UnixNano()), began.Wall)
		require.NoError(t, timing.Sleep(t.Context(), c, 0, nil))
		require.NoError(t, timing.Sleep(t.Context(), c, time.Minute, nil))
		assert.InDelta(t, time.Minute, c.Now().Sub(began), slack)

		wake := make(chan struct{})
		time.AfterFunc(time.Minute, func() { close(wake) })
		require.NoError(t, timing.Sleep(t.Context(), c, time.Hour, wake))
		assert.InDelta(t, 2*time.Minute, c.Now().Sub(began), slack)

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)
		require.ErrorIs(t, timing.Sleep(ctx, c, time.Hour, nil), context.Canceled)
		assert.InDelta(t, 3*time.Minute, c.Now().Sub(began), slack)
		require.ErrorIs(t, timing.Sleep(ctx, c, time.Hour, wake), context.Canceled, "cancellation wins over a wake-up")
	})
}

func TestWithTimeoutEndsWithItsCauseUnlessCancelledFirst(t *testing.T) {
	onEachClock(t, func(t *testing.T, c clock.Clock) {
		tooSlow, began := errors.New("too slow"), c.Now()
		cancelled, cancel := timing.WithTimeout(t.Context(), c, time.Second, tooSlow)
		cancel()
		expired, cancel := timing.WithTimeout(t.Context(), c, time.Minute, tooSlow)
		defer cancel()
		<-expired.Done()
		assert.InDelta(t, time.Minute, c.Now().Sub(began), slack)
		assert.Equal(t, tooSlow, context.Cause(expired))
		assert.Equal(t, context.Canceled, context.Cause(cancelled))
	})
}
