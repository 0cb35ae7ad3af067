package redlock_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

func (r *rig) detach(locker *redlock.Locker) string {
	r.Helper()
	handOver, err := r.lock(locker).Detach(r.Context())
	require.NoError(r, err)
	return handOver
}

func TestEveryTypeIsResumedOnceAndWithItsTTL(t *testing.T) {
	withRig(t, func(r *rig) {
		c, worker := r.client(redlock.WithTTL(time.Second)), r.client()
		for _, locker := range []*redlock.Locker{
			c.Mutex("a"), c.MultiMutex([]string{"a", "b &=\xff"}), c.RWMutex("a").Reader(), c.Semaphore("a", 3),
		} {
			handOver := r.detach(locker)
			r.pass(900 * time.Millisecond)
			lease, err := worker.Resume(r.Context(), handOver)
			require.NoError(r, err)
			assert.Equal(r, 988*time.Millisecond, time.Until(lease.Until()))
			assertOnly(r.T, errorOf(c.Resume(r.Context(), handOver)), redlock.ErrLost)
			r.pass(2 * time.Second)
			assertOnly(r.T, r.try(c.Mutex("a")), redlock.ErrTaken)
			r.unlock(lease)
			assert.Empty(r, r.copies("a"))
		}
	})
}

func TestADetachedLeaseNeitherRenewsNorReleases(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		lease := r.lock(c.Mutex("a"))
		handOver, err := lease.Detach(r.Context())
		require.NoError(r, err)
		assertOnly(r.T, context.Cause(lease.Context()), context.Canceled)
		assertOnly(r.T, errorOf(lease.Detach(r.Context())), redlock.ErrLost)
		assertOnly(r.T, lease.Unlock(r.Context()), redlock.ErrLost)
		assert.Equal(r, everyNode, r.copies("a"))

		r.pass(redlock.DefaultTTL + time.Millisecond)
		assertOnly(r.T, errorOf(c.Resume(r.Context(), handOver)), redlock.ErrLost)
		assert.Empty(r, r.copies("a"))
	})
}

func TestAFailedDetachLeavesTheLeaseHeld(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		m := c.Mutex("a", redlock.WithReentry())
		lease := r.lock(m)
		assertInvalid(r.T, m.Do(lease.Context(), func(ctx context.Context) error { return errorOf(lease.Detach(ctx)) }), "locked again")
		r.freeze(majority...)
		assertOnly(r.T, errorOf(lease.Detach(r.Context())), redlock.ErrNoQuorum)
		r.thaw(majority...)
		r.pass(15 * time.Second)
		r.unlock(lease)
	})
}

func TestResumeCanBeTriedAgainAfterAnOutage(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		handOver := r.detach(c.Mutex("a"))
		r.freeze(majority...)
		assertOnly(r.T, errorOf(c.Resume(r.Context(), handOver)), redlock.ErrNoQuorum)
		r.thaw(majority...)
		require.NoError(r, errorOf(c.Resume(r.Context(), handOver)))
	})
}

// A rival that is slow to reach nodes 1 and 2 gives up with only node 0, and is slow to roll that back.
func TestAHandOverIsNotCalledSpentWhileARivalHasPartOfIt(t *testing.T) {
	for _, rollback := range []time.Duration{700 * time.Millisecond, 1800 * time.Millisecond} {
		t.Run(rollback.String(), func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				rival, links := r.laggingClient(0)
				r.occupy("a", 3, 4)
				handOver := r.detach(c.Mutex("a"))
				links.set(time.Minute, 1, 2)
				gaveUp := r.start(func() error { return errorOf(rival.Resume(r.within(time.Millisecond), handOver)) })
				links.set(rollback, 0)
				require.ErrorIs(r, <-gaveUp, context.DeadlineExceeded)

				_, err := c.Resume(r.Context(), handOver)
				if rollback > time.Second {
					assertOnly(r.T, err, redlock.ErrNoQuorum)
					require.ErrorContains(r, err, "others are resuming")
					r.pass(time.Second)
					_, err = c.Resume(r.Context(), handOver)
				}
				require.NoError(r, err)
			})
		})
	}
}

func TestAResumerThatHasLostToAnotherIsToldAtOnce(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		winner, links := r.laggingClient(0)
		handOver := r.detach(c.Mutex("a"))
		links.set(time.Second, 3, 4)
		require.NoError(r, errorOf(winner.Resume(r.Context(), handOver)))

		began := time.Now()
		assertOnly(r.T, errorOf(c.Resume(r.Context(), handOver)), redlock.ErrLost)
		assert.Zero(r, time.Since(began))
	})
}

func TestASpentHandOverIsCalledSoWithOneOfItsThreeNodesDown(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.occupy("a", 3, 4)
		handOver := r.detach(c.Mutex("a"))
		lease, err := c.Resume(r.Context(), handOver)
		require.NoError(r, err)
		r.stop(0)
		// The other two nodes cannot tell a winner from a rival that will roll back.
		err = errorOf(c.Resume(r.Context(), handOver))
		assertOnly(r.T, err, redlock.ErrNoQuorum)
		assert.Contains(r, err.Error(), "node0")

		_ = lease.Unlock(r.Context())
		assertOnly(r.T, errorOf(c.Resume(r.Context(), handOver)), redlock.ErrLost)
	})
}

func TestABadHandOverIsRefusedBeforeAnyIO(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		good, prefixed := r.detach(c.Mutex("a")), r.client(redlock.WithPrefix("app:"))
		r.asked()
		for text, want := range map[string]string{
			"":                 "does not start with rl1:",
			good[:len(good)/2]: "damaged",
			strings.Replace(good, "kind=x", "kind=y", 1):    "damaged",
			strings.Replace(good, "names=a", "names=", 1):   "name is empty",
			strings.Replace(good, "ttl=10000", "ttl=0", 1):  "TTL",
			strings.Replace(good, "ttl=10000", "ttl=-5", 1): "TTL",
		} {
			assertInvalid(r.T, errorOf(c.Resume(r.Context(), text)), want)
		}
		assertInvalid(r.T, errorOf(prefixed.Resume(r.Context(), good)), `prefix "", not "app:"`)
		assertInvalid(r.T, errorOf(c.Resume(r.Context(), good, redlock.WithTTL(time.Minute))), "its own TTL")
		assertInvalid(r.T, errorOf(c.Resume(r.Context(), good, redlock.WithPrefix("p"))), "WithPrefix")
		assert.Empty(r, r.asked())
	})
}

func TestAResumerDoesNotOvertakeTheGiversCopies(t *testing.T) {
	for kind, locker := range lockKinds {
		t.Run(kind, func(t *testing.T) {
			withClient(t, func(r *rig, resumer *redlock.Client) {
				giver, _ := r.laggingClient(20*time.Millisecond, 3, 4)
				given := r.lock(locker(giver, "a"))
				handOver, err := given.Detach(given.Context()) // Detach ends this context itself.
				require.NoError(r, err)
				lease, err := resumer.Resume(r.Context(), handOver)
				require.NoError(r, err)
				r.unlock(lease)
				r.pass(time.Second)
				assert.Empty(r, r.copies("a"))
			})
		})
	}
}

func TestASilentNodeCostsAHandOverATenthOfItsTTLAtMost(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		const ttl = 200 * time.Millisecond
		lease := r.lock(c.Mutex("a", redlock.WithTTL(ttl)))
		r.freeze(4)
		began := time.Now()
		handOver, err := lease.Detach(r.Context())
		require.NoError(r, err)
		assert.LessOrEqual(r, time.Since(began), ttl/10)
		require.NoError(r, errorOf(c.Resume(r.Context(), handOver)))
	})
}

// resumeBesideALoser returns the winner's lease, once the loser has put the detached value back on nodes 3 and 4.
func (r *rig) resumeBesideALoser(c *redlock.Client, locker *redlock.Locker) *redlock.Lease {
	loser, _ := r.laggingClient(50*time.Millisecond, majority...)
	handOver := r.detach(locker)
	lost := r.start(func() error { return errorOf(loser.Resume(r.Context(), handOver)) })
	lease, err := c.Resume(r.Context(), handOver)
	require.NoError(r, err)
	require.ErrorIs(r, <-lost, redlock.ErrLost)
	r.pass(time.Second)
	return lease
}

func TestWhatALosingResumerPutsBackKeepsNobodyOffANode(t *testing.T) {
	lasting := redlock.WithTTL(time.Hour)
	for kind, locker := range lockKinds {
		t.Run(kind+"/the next holder", func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				r.unlock(r.resumeBesideALoser(c, locker(c, "a", lasting)))
				assert.Empty(r, r.copies("a"))
			})
		})
		t.Run(kind+"/the next resumer", func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				handOver, err := r.resumeBesideALoser(c, locker(c, "a", lasting)).Detach(r.Context())
				require.NoError(r, err)
				lease, err := c.Resume(r.Context(), handOver)
				require.NoError(r, err)
				r.unlock(lease)
				assert.Empty(r, r.copies("a"))
			})
		})
		t.Run(kind+"/the winner", func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				lease := r.resumeBesideALoser(c, locker(c, "a", lasting))
				r.pass(redlock.DefaultGuardTime / 2)
				r.stop(0, 1)
				r.pass(2 * redlock.DefaultGuardTime)
				r.unlock(lease)
			})
		})
	}
}

func TestHandOversLeaveNoWorkQueuedForADeadNode(t *testing.T) {
	withClient(t, func(r *rig, giver *redlock.Client) {
		r.stop(4)
		resumer := r.client()
		lease, err := resumer.Resume(r.Context(), r.detach(giver.Mutex("a")))
		require.NoError(r, err)
		r.pass(time.Second)
		r.unlock(lease)

		began := time.Now()
		require.NoError(r, resumer.Shutdown(r.Context()))
		assert.Less(r, time.Since(began), 100*time.Millisecond)
	})
}
