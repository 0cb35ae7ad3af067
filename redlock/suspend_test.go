package redlock_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/redlock"
)

// withSuspend gives a test a client, and a way to suspend its host.
func withSuspend(t *testing.T, test func(r *rig, c *redlock.Client, suspend func(time.Duration))) {
	withRig(t, func(r *rig) {
		host := clock.NewFake(1)
		test(r, r.client(redlock.WithClock(host)), func(d time.Duration) {
			host.Pause()
			r.pass(d)
			host.Resume()
		})
	})
}

func TestTheFirstCallAfterALongSuspendFindsTheLoss(t *testing.T) {
	for name, call := range map[string]func(context.Context, *redlock.Lease) error{
		"Cause":  func(_ context.Context, l *redlock.Lease) error { return context.Cause(l.Context()) },
		"Extend": func(ctx context.Context, l *redlock.Lease) error { return l.Extend(ctx) },
		"Fence":  func(ctx context.Context, l *redlock.Lease) error { return errorOf(l.Fence(ctx)) },
		"Unlock": func(ctx context.Context, l *redlock.Lease) error { return l.Unlock(ctx) },
		"Detach": func(ctx context.Context, l *redlock.Lease) error { return errorOf(l.Detach(ctx)) },
		"OncePer": func(ctx context.Context, l *redlock.Lease) error {
			return errorOf(l.OncePer(ctx, "a", time.Hour, idle))
		},
	} {
		t.Run(name, func(t *testing.T) {
			withSuspend(t, func(r *rig, c *redlock.Client, suspend func(time.Duration)) {
				lease := r.lock(c.Mutex("a"))
				done := lease.Context().Done()
				require.NoError(r, errorOf(lease.Fence(r.Context())))
				suspend(validity) // The nodes still have the lock, and would say yes.
				assertOnly(r.T, call(r.Context(), lease), redlock.ErrLost)
				<-done
			})
		})
	}
}

func TestErrSeesASuspendThroughNestedLocks(t *testing.T) {
	withSuspend(t, func(r *rig, c *redlock.Client, suspend func(time.Duration)) {
		err := c.Mutex("outer").Do(r.Context(), func(ctx context.Context) error {
			return c.Mutex("inner", redlock.WithTTL(time.Hour)).Do(ctx, func(ctx context.Context) error {
				suspend(validity)
				assert.Error(r, ctx.Err())
				return nil
			})
		})
		assertOnly(r.T, err, redlock.ErrLost)
	})
}

func TestARenewalDoesNotReviveALeaseThatASuspendEnded(t *testing.T) {
	withSuspend(t, func(r *rig, c *redlock.Client, suspend func(time.Duration)) {
		done := r.lock(c.Mutex("a")).Context().Done()
		suspend(validity)
		r.asked()
		<-done
		assert.Empty(r, r.askedAbout("rl1:"))
	})
}

func TestALeaseSurvivesAShortSuspend(t *testing.T) {
	withSuspend(t, func(r *rig, c *redlock.Client, suspend func(time.Duration)) {
		lease := r.lock(c.Mutex("a"))
		r.pass(time.Second)
		suspend(5 * time.Second)
		r.pass(20 * time.Second)
		r.unlock(lease)
	})
}

func TestSettingTheWallClockBackLengthensNoLease(t *testing.T) {
	withRig(t, func(r *rig) {
		host := clock.NewFake(1)
		lease := r.lock(r.client(redlock.WithClock(host)).Mutex("a", redlock.WithoutRenewal()))
		host.Jump(-time.Hour)
		r.pass(validity)
		assertOnly(r.T, context.Cause(lease.Context()), redlock.ErrLost)
	})
}

func TestAnEarlyExtendDoesNotHideASuspend(t *testing.T) {
	withSuspend(t, func(r *rig, c *redlock.Client, suspend func(time.Duration)) {
		lease := r.lock(c.Mutex("a", redlock.WithoutRenewal()))
		done := lease.Context().Done()
		require.NoError(r, lease.Extend(r.Context()))
		suspend(validity)
		woke := time.Now()
		<-done
		assert.LessOrEqual(r, time.Since(woke), 100*time.Millisecond)
	})
}

func TestTheMaximumHoldCountsTheTimeThatAHostWasSuspended(t *testing.T) {
	withSuspend(t, func(r *rig, c *redlock.Client, suspend func(time.Duration)) {
		const maxHold = 15 * time.Second
		end, lease := time.Now().Add(maxHold), r.lock(c.Mutex("a", redlock.WithMaxHold(maxHold)))
		suspend(5 * time.Second)
		r.pass(time.Until(end) - time.Millisecond)
		require.NoError(r, lease.Context().Err())
		r.pass(time.Millisecond)
		assert.ErrorContains(r, context.Cause(lease.Context()), "maximum hold")
	})
}
