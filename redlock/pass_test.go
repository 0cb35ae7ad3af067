package redlock_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// passing is how long after a vote its lock may go from call to call.
const passing = 5 * time.Millisecond

// A waiting call has its lease, or its error, once it has returned.
type waiting struct {
	lease *redlock.Lease
	err   <-chan error
}

func (r *rig) wait(ctx context.Context, locker *redlock.Locker) *waiting {
	w := new(waiting)
	w.err = r.start(func() (err error) {
		w.lease, err = locker.Lock(ctx)
		return err
	})
	return w
}

func (w *waiting) returned() bool {
	synctest.Wait()
	return len(w.err) > 0
}

func (r *rig) granted(w *waiting) *redlock.Lease {
	r.Helper()
	require.True(r, w.returned(), "the call still waits")
	require.NoError(r, <-w.err)
	return w.lease
}

// value returns what the first node has under the name "a".
func (r *rig) value() any {
	synctest.Wait()
	value, err := r.nodes[0].Do("GET", "a")
	require.NoError(r, err)
	return value
}

func TestUnlockPassesTheLockWithNoRoundTripAndNoMoreValidity(t *testing.T) {
	for name, locker := range map[string]func(*redlock.Client) *redlock.Locker{
		"mutex":         func(c *redlock.Client) *redlock.Locker { return c.Mutex("a") },
		"several names": func(c *redlock.Client) *redlock.Locker { return c.MultiMutex([]string{"a", "b"}) },
		"permits":       func(c *redlock.Client) *redlock.Locker { return c.Semaphore("a", 3, redlock.WithWeight(2)) },
	} {
		t.Run(name, func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				first := r.lock(locker(c))
				work, until := first.Context(), first.Until()
				second, third := r.wait(r.Context(), locker(c)), r.wait(r.Context(), locker(c))
				r.pass(passing - 1)
				r.freeze(everyNode...)
				r.unlock(first)
				require.Error(r, work.Err())
				lease := r.granted(second)
				assert.False(r, third.returned())
				assert.Equal(r, until, lease.Until())
				require.ErrorIs(r, first.Unlock(r.Context()), redlock.ErrLost)

				r.thaw(everyNode...)
				r.pass(3 * validity)
				require.NoError(r, lease.Context().Err())
				r.unlock(lease)
				r.unlock(r.granted(third))
				assert.Empty(r, r.copies("a"))
			})
		})
	}
}

func TestOtherClientsGetTheLockOnceItsTimeForPassingIsOver(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		rivals := r.client()
		lease := r.lock(c.Mutex("a"))
		rival := r.wait(r.Context(), rivals.Mutex("a"))
		for range 4 {
			r.pass(time.Millisecond)
			next := r.wait(r.Context(), c.Mutex("a"))
			r.unlock(lease)
			lease = r.granted(next)
		}
		r.pass(time.Millisecond)
		next := r.wait(r.Context(), c.Mutex("a"))
		r.unlock(lease)
		r.unlock(r.granted(rival))
		r.granted(next)
	})
}

func TestALockIsPassedOnlyToACallWithTheSameSettings(t *testing.T) {
	for name, options := range map[string][2]redlock.Option{
		"TTL":                {redlock.WithTTL(time.Second), redlock.WithTTL(2 * time.Second)},
		"renewal":            {redlock.WithLabel(""), redlock.WithoutRenewal()},
		"label":              {redlock.WithLabel("one"), redlock.WithLabel("other")},
		"maximum hold":       {redlock.WithMaxHold(time.Second), redlock.WithMaxHold(time.Hour)},
		"a minimum hold":     {redlock.WithLabel(""), redlock.WithMinHold(time.Minute)},
		"both minimum holds": {redlock.WithMinHold(time.Millisecond), redlock.WithMinHold(time.Millisecond)},
		"a very short TTL":   {redlock.WithTTL(12 * time.Millisecond), redlock.WithTTL(12 * time.Millisecond)},
	} {
		t.Run(name, func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				first := r.lock(c.Mutex("a", options[0]))
				value, next := r.value(), r.wait(r.Context(), c.Mutex("a", options[1]))
				r.pass(time.Millisecond)
				r.unlock(first)
				r.granted(next)
				assert.NotEqual(r, value, r.value())
			})
		})
	}
}

func TestAPassedLeaseHasItsOwnMaximumHoldAndToken(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		mutex := c.Mutex("a", redlock.WithMaxHold(time.Second))
		first := r.lock(mutex)
		earlier, err := first.Fence(r.Context())
		require.NoError(r, err)
		value, next := r.value(), r.wait(r.Context(), mutex)
		r.pass(passing - 1)
		r.unlock(first)
		lease := r.granted(next)
		require.Equal(r, value, r.value())
		later, err := lease.Fence(r.Context())
		require.NoError(r, err)
		assert.Greater(r, later, earlier)
		r.pass(time.Second - 1)
		require.NoError(r, lease.Context().Err())
		r.pass(1)
		assert.ErrorIs(r, context.Cause(lease.Context()), redlock.ErrLost)
	})
}

func TestDetachAndALossPassNothing(t *testing.T) {
	for name, end := range map[string]func(*rig, *redlock.Client, *redlock.Lease){
		"Detach": func(r *rig, _ *redlock.Client, lease *redlock.Lease) {
			require.NoError(r, errorOf(lease.Detach(r.Context())))
		},
		"loss": func(r *rig, c *redlock.Client, lease *redlock.Lease) {
			require.NoError(r, errorOf(c.Break(r.Context(), "a")))
			require.ErrorIs(r, lease.Extend(r.Context()), redlock.ErrLost)
			require.ErrorIs(r, lease.Unlock(r.Context()), redlock.ErrLost)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				lease := r.lock(c.Mutex("a"))
				next := r.wait(r.Context(), c.Mutex("a"))
				end(r, c, lease)
				r.pass(validity)
				require.False(r, next.returned())
				r.pass(time.Second)
				r.granted(next)
			})
		})
	}
}

// A lateContext has ended, and has yet to tell those who wait for it.
type lateContext struct {
	context.Context
	ended context.Context
}

func (c lateContext) Err() error { return c.ended.Err() }

func TestACallThatWasCancelledReleasesTheLockThatItIsPassed(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		lease := r.lock(c.Mutex("a"))
		ctx, cancel := context.WithCancel(r.Context())
		next := r.wait(lateContext{r.Context(), ctx}, c.Mutex("a"))
		cancel()
		r.unlock(lease)
		require.ErrorIs(r, <-next.err, context.Canceled)
		assert.Empty(r, r.copies("a"))
	})
}
