package redlock_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// assertOnly checks that err matches these reasons, and no other.
func assertOnly(t *testing.T, err error, want ...error) {
	t.Helper()
	for _, reason := range []error{
		redlock.ErrTaken, redlock.ErrNoQuorum, redlock.ErrLost, redlock.ErrClosed, redlock.ErrInvalid,
		context.Canceled, context.DeadlineExceeded,
	} {
		assert.Equal(t, slices.Contains(want, reason), errors.Is(err, reason), "does %q match %q?", err, reason)
	}
}

func TestATakenLockIsNamedInTheError(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.lock(c.Mutex("a\nb"))
		err := r.try(c.MultiMutex([]string{"y", "a\nb", "z"}))
		assertOnly(r.T, err, redlock.ErrTaken)
		assert.EqualError(r, err, `redlock: lock is taken: "a\nb" and 2 more`)
	})
}

func TestAnOutageNamesEachNodeOnOneLine(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.stop(0, 2)
		r.freeze(4)
		start := time.Now()
		err := r.try(c.Mutex("a", redlock.WithTTL(10*time.Hour)))
		assertOnly(r.T, err, redlock.ErrNoQuorum)
		assert.Regexp(r, `^redlock: no quorum: "a": 3 of 5 nodes must vote: node0:6379: .*refused; node2:6379: .*refused; node4:6379: has not answered$`, err.Error())
		assert.LessOrEqual(r, time.Since(start), 2*time.Second)
		assert.Empty(r, r.copies("a"))
	})
}

func TestARestartedMajoritySaysWhenItWillVote(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.restart(majority...)
		start := time.Now()
		r.pass(time.Second)
		err := r.try(c.Mutex("a"))
		assertOnly(r.T, err, redlock.ErrNoQuorum)
		require.ErrorContains(r, err, "it votes in 10s")

		require.NoError(r, errorOf(c.Mutex("a").Lock(r.within(time.Minute))))
		assert.WithinRange(r, time.Now(), start.Add(10*time.Second), start.Add(11*time.Second))
	})
}

func TestAWaitThatEndsGivesTheContextsErrorAndTheLastReason(t *testing.T) {
	for name, test := range map[string]struct {
		before, during func(*rig)
		want           error
	}{
		"busy":                   {func(*rig) {}, func(*rig) {}, redlock.ErrTaken},
		"stopped":                {func(r *rig) { r.stop(majority...) }, func(*rig) {}, redlock.ErrNoQuorum},
		"frozen":                 {func(r *rig) { r.freeze(majority...) }, func(*rig) {}, redlock.ErrNoQuorum},
		"busy, then stopped":     {func(*rig) {}, func(r *rig) { r.stop(majority...) }, redlock.ErrNoQuorum},
		"busy, then frozen":      {func(*rig) {}, func(r *rig) { r.freeze(majority...) }, redlock.ErrNoQuorum},
		"frozen, then busy":      {func(r *rig) { r.freeze(majority...) }, func(r *rig) { r.thaw(majority...) }, redlock.ErrTaken},
		"busy, and two are down": {func(r *rig) { r.stop(0); r.freeze(1) }, func(*rig) {}, redlock.ErrTaken},
	} {
		t.Run(name, func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				r.lock(c.Mutex("a"))
				r.pass(time.Second)
				test.before(r)
				ctx := r.within(4 * time.Second) // Time for a whole vote after the change.
				wait := func() error { return errorOf(c.Mutex("a").Lock(ctx)) }
				first, second := r.start(wait), r.start(wait)
				r.pass(500 * time.Millisecond)
				test.during(r)
				assertOnly(r.T, <-first, test.want, context.DeadlineExceeded)
				assertOnly(r.T, <-second, test.want, context.DeadlineExceeded)
			})
		})
	}
}

func TestACancelledContextAsksNoNode(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		lease, ctx := r.lock(c.Mutex("held")), r.cancelled()
		r.pass(time.Second)
		r.asked()
		for _, err := range []error{
			errorOf(c.Mutex("a").Lock(ctx)), errorOf(c.Mutex("a").TryLock(ctx)), c.Mutex("a").Do(ctx, idle),
			errorOf(c.Inspect(ctx, "a")), errorOf(c.List(ctx, "")), errorOf(c.Break(ctx, "held")),
			lease.Extend(ctx), errorOf(lease.Fence(ctx)), errorOf(lease.Detach(ctx)),
		} {
			assertOnly(r.T, err, context.Canceled)
		}
		assert.Empty(r, r.asked())
		r.unlock(lease)
	})
}
