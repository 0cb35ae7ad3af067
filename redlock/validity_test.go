package redlock_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/redlock"
)

// answerAfter holds back every node's answers for a while.
func (r *rig) answerAfter(d time.Duration) {
	r.freeze(everyNode...)
	for _, node := range r.nodes {
		time.AfterFunc(d, node.Thaw)
	}
}

func TestTheTimeThatARenewalTakesComesOffItsValidity(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		lease := r.lock(c.Mutex("a", redlock.WithoutRenewal()))
		r.pass(time.Second)
		r.answerAfter(700 * time.Millisecond)
		require.NoError(r, lease.Extend(r.Context()))
		assert.Equal(r, validity-700*time.Millisecond, time.Until(lease.Until()))
	})
}

// No timer runs during a suspend, so the yes comes before anything has closed the vote.
func TestADecidingYesAfterTheVoteLimitWinsNothing(t *testing.T) {
	withSuspend(t, func(r *rig, c *redlock.Client, suspend func(time.Duration)) {
		r.unlock(r.lock(c.Mutex("first use")))
		r.freeze(2, 3, 4)
		call := r.start(func() error { return r.try(c.Mutex("a")) })
		require.Equal(r, []int{0, 1}, r.copies("a"))
		suspend(3 * time.Second) // Most of the validity is still ahead.
		r.thaw(2, 3, 4)
		assertOnly(r.T, <-call, redlock.ErrNoQuorum)
		assert.Empty(r, r.copies("a"))
	})
}

// A drowsyClock's host is suspended for an hour just before a chosen reading.
type drowsyClock struct {
	*clock.Fake
	readingsLeft atomic.Int64
}

func (c *drowsyClock) Now() clock.Instant {
	if c.readingsLeft.Add(-1) == 0 {
		c.Jump(time.Hour)
	}
	return c.Fake.Now()
}

func TestASuspendAtAnyPointOfACallGivesNoLeaseThatIsOver(t *testing.T) {
	refusals := 0
	for reading, suspended := int64(1), true; suspended; reading++ {
		withRig(t, func(r *rig) {
			host := &drowsyClock{Fake: clock.NewFake(1)}
			c := r.client(redlock.WithClock(host))
			r.unlock(r.lock(c.Mutex("first use")))
			r.pass(time.Millisecond)

			host.readingsLeft.Store(reading)
			lease, err := c.Mutex("a").TryLock(r.Context())
			suspended = host.readingsLeft.Swap(0) <= 0
			if err == nil {
				assert.NoError(r, lease.Context().Err(), "suspended before reading %d of the clock", reading)
				return
			}
			refusals++
			r.pass(time.Second)
			assert.Empty(r, r.copies("a"))
		})
		require.False(t, t.Failed())
	}
	assert.Positive(t, refusals, "no suspend fell within the vote")
}
