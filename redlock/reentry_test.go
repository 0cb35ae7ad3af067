package redlock_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

func TestReentryCostsNoRoundTripAndTheLastUnlockReleases(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		outer := r.lock(c.MultiMutex([]string{"a", "b"}))
		r.asked()
		inner, err := c.Mutex("b", redlock.WithReentry()).Lock(outer.Context())
		require.NoError(r, err)
		r.unlock(outer)
		assertOnly(r.T, outer.Unlock(r.Context()), redlock.ErrLost)
		assert.Empty(r, r.asked())

		r.pass(15 * time.Second)
		require.Error(r, outer.Context().Err())
		require.NoError(r, inner.Context().Err())
		r.unlock(inner)
		assert.Empty(r, r.copies("a"))
	})
}

func TestAnInnerDoLeavesTheOuterOneItsLockAndToken(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		m := c.Mutex("a", redlock.WithReentry())
		var tokens []int64
		fence := func(ctx context.Context) error {
			token, err := redlock.FromContext(ctx).Fence(ctx)
			tokens = append(tokens, token)
			return err
		}
		require.NoError(r, m.Do(r.Context(), func(ctx context.Context) error {
			underAnother := c.Mutex("b").Do(ctx, func(ctx context.Context) error { return m.Do(ctx, fence) })
			return errors.Join(underAnother, fence(ctx))
		}))
		assert.Equal(r, tokens[0], tokens[1])
	})
}

func TestALockThatWouldWaitForItselfIsInvalid(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		reentry := redlock.WithReentry()
		rw := c.RWMutex("a", reentry)
		for _, test := range []struct {
			outer, inner *redlock.Locker
			want         string
		}{
			{c.Mutex("a"), c.Mutex("a"), "see WithReentry"},
			{rw.Reader(), rw.Locker, "another mode"},
			{rw.Locker, rw.Reader(), "another mode"},
			{c.Semaphore("a", 5, redlock.WithWeight(2)), c.Semaphore("a", 5, redlock.WithWeight(3), reentry), "another mode"},
			{rw.Locker, c.MultiMutex([]string{"a", "b"}, reentry), "only some of the names"},
		} {
			err := test.outer.Do(r.within(time.Minute), func(ctx context.Context) error { return test.inner.Do(ctx, idle) })
			assertInvalid(r.T, err, test.want)
		}
	})
}

func TestReentryNeedsTheLeasesContextAndItsClient(t *testing.T) {
	withRig(t, func(r *rig) {
		c, other := r.client(redlock.WithReentry()), r.client(redlock.WithReentry())
		lease := r.lock(c.Mutex("a"))
		assertOnly(r.T, r.try(c.Mutex("a")), redlock.ErrTaken)
		assertOnly(r.T, errorOf(other.Mutex("a").TryLock(lease.Context())), redlock.ErrTaken)
	})
}

func TestOnlyALiveLeaseCanBeReentered(t *testing.T) {
	withRig(t, func(r *rig) {
		m := r.client(redlock.WithReentry(), redlock.WithoutRenewal()).Mutex("a")
		outer := r.lock(m)
		inner, err := m.Lock(outer.Context())
		require.NoError(r, err)
		r.pass(11 * time.Second)
		stale := context.WithoutCancel(outer.Context())
		assertOnly(r.T, errorOf(m.Lock(stale)), redlock.ErrLost)
		assertOnly(r.T, inner.Unlock(r.Context()), redlock.ErrLost)
		assertOnly(r.T, outer.Unlock(r.Context()), redlock.ErrLost)

		r.lock(m)
		assertOnly(r.T, errorOf(m.TryLock(stale)), redlock.ErrTaken)
	})
}
