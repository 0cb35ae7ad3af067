package redlock_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

func TestSequentialAsksInOrderAndWaitsForEachAnswer(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.freeze(everyNode...)
		locked := r.start(func() error { return r.try(c.Mutex("lock-1")) })
		for _, node := range majority {
			assert.Equal(r, []int{node}, r.askedAbout("lock-1"))
			r.thaw(node)
		}
		require.NoError(r, <-locked)
		assert.Empty(r, r.askedAbout("lock-1"))
	})
}

func TestParallelAsksAQuorumAtOnceAndOneMoreForEachFailure(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		require.NoError(r, errorOf(r.nodes[1].Do("SET", "lock-1", "foreign")))
		r.freeze(everyNode...)
		locked := r.start(func() error { return r.try(c.Mutex("lock-1", redlock.WithFanout(redlock.Parallel))) })
		assert.ElementsMatch(r, majority, r.askedAbout("lock-1"))
		r.thaw(0, 2)
		assert.Empty(r, r.askedAbout("lock-1"))
		r.thaw(1)
		assert.Equal(r, []int{3}, r.askedAbout("lock-1"))
		r.thaw(3, 4)
		require.NoError(r, <-locked)
	})
}

func TestFrozenNodesDelayOneLockAndThenGoLast(t *testing.T) {
	for _, fanout := range []redlock.Fanout{redlock.Sequential, redlock.Parallel} {
		withRig(t, func(r *rig) {
			c := r.client(redlock.WithFanout(fanout))
			r.unlock(r.lock(c.Mutex("lock-0")))
			r.freeze(0, 1)
			start := time.Now()
			r.unlock(r.lock(c.Mutex("lock-1")))
			assert.Less(r, time.Since(start), 25*time.Millisecond)

			start = time.Now()
			r.lock(c.Mutex("lock-2"))
			assert.Zero(r, time.Since(start))
			assert.ElementsMatch(r, []int{2, 3, 4}, r.askedAbout("lock-2"))

			r.thaw(0, 1)
			assert.Empty(r, r.copies("lock-1"))
		})
	}
}

func TestALockThatIsKeptReachesEveryNode(t *testing.T) {
	withRig(t, func(r *rig) {
		lease := r.lock(r.client(redlock.WithPrefix("app:")).Mutex("a"))
		assert.Equal(r, majority, r.copies("app:a"))
		r.pass(25 * time.Millisecond)
		assert.Equal(r, everyNode, r.copies("app:a"))
		r.unlock(lease)
		assert.Empty(r, r.copies("app:a"))
	})
}

func TestACancelledAttemptIsRolledBackOnSilentNodesToo(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.freeze(2, 3, 4)
		require.ErrorIs(r, errorOf(c.Mutex("a").Lock(r.within(time.Second))), context.DeadlineExceeded)
		r.thaw(2, 3, 4)
		assert.Empty(r, r.copies("a"))
	})
}

func TestTheFirstLockAfterAQuietSpellWaitsABitForAFrozenNodesNotes(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.freeze(4)
		for _, want := range []time.Duration{105 * time.Millisecond, 0} {
			start := time.Now()
			r.unlock(r.lock(c.Mutex("a")))
			assert.InDelta(r, want, time.Since(start), float64(time.Millisecond))
		}
	})
}
