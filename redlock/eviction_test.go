package redlock_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/redlock"
)

func evictVolatile(node *embedded.Node) {
	node.Evict(func(_ string, volatile bool) bool { return volatile })
}

func (r *rig) tableSize() int {
	synctest.Wait()
	size, err := redis.Int(r.nodes[0].Do("HLEN", "~redlock:table"))
	require.NoError(r, err)
	return size - 1 // One field is the generation.
}

func TestAnEvictedMutexIsStillHeldUntilItIsUnlocked(t *testing.T) {
	withOneNode(t, "volatile-lru", func(r *rig, holder *redlock.Client, _ routes) {
		rival := r.client()
		for _, locker := range []*redlock.Locker{holder.Mutex("a"), holder.MultiMutex([]string{"a", "b"})} {
			lease := r.lock(locker)
			for _, other := range []*redlock.Locker{rival.Mutex("a"), rival.RWMutex("a").Reader(), rival.Semaphore("a", 2)} {
				evictVolatile(r.nodes[0])
				assertOnly(r.T, r.try(other), redlock.ErrTaken)
				evictVolatile(r.nodes[0])
				r.pass(8 * time.Second)
			}
			evictVolatile(r.nodes[0])
			r.unlock(lease)
			assert.Zero(r, r.tableSize())
			r.unlock(r.lock(rival.Mutex("a")))
		}
	})
}

func TestEvictedPermitsKeepEveryoneOutUntilTheirHoldersHaveStopped(t *testing.T) {
	withOneNode(t, "volatile-lru", func(r *rig, holder *redlock.Client, _ routes) {
		ctx := r.lock(holder.Semaphore("a", 1)).Context()
		evictVolatile(r.nodes[0])
		r.awaitSuccessor(ctx, r.client().Semaphore("a", 1))
	})
}

func TestEvictionUndoesNoBreakHandOverOrDeletion(t *testing.T) {
	withOneNode(t, "volatile-lru", func(r *rig, c *redlock.Client, _ routes) {
		ctx := r.lock(c.Mutex("broken")).Context()
		r.lock(c.Mutex("deleted", redlock.WithoutRenewal()))
		handOver := r.detach(c.Mutex("detached"))
		evictVolatile(r.nodes[0])
		require.NoError(r, errorOf(c.Break(r.Context(), "broken")))
		require.NoError(r, errorOf(c.UnsafeDelete(r.Context(), "deleted")))
		require.NoError(r, errorOf(c.Resume(r.Context(), handOver)))
		evictVolatile(r.nodes[0])
		r.lock(c.Mutex("deleted"))
		assertOnly(r.T, errorOf(c.Resume(r.Context(), handOver)), redlock.ErrLost)
		assertOnly(r.T, r.try(c.Mutex("broken")), redlock.ErrTaken)
		r.pass(4 * time.Second)
		assertOnly(r.T, context.Cause(ctx), redlock.ErrLost)
	})
}

func TestAnEvictedTableIsLostDataAndTheErrorNamesTheRemedy(t *testing.T) {
	withOneNode(t, "allkeys-lru", func(r *rig, holder *redlock.Client, path routes) {
		rival := r.client()
		ctx := r.lock(holder.Mutex("a")).Context()
		r.lock(rival.Mutex("b"))
		path.cut(0)
		r.nodes[0].Evict(func(key string, _ bool) bool { return key != "~redlock:node" })
		require.ErrorContains(r, r.try(rival.Mutex("a")), "set a volatile-* policy")
		r.awaitSuccessor(ctx, rival.Mutex("a"))
	})
}

func TestEntriesOfLocksThatExpireGoAwayByThemselves(t *testing.T) {
	withOneNode(t, "volatile-lru", func(r *rig, c *redlock.Client, _ routes) {
		const live = 20
		for i := range 50 * live {
			r.lock(c.Mutex(fmt.Sprint(i), redlock.WithTTL(live*time.Millisecond), redlock.WithoutRenewal()))
			r.pass(time.Millisecond)
			require.Less(r, r.tableSize(), 5*live)
		}
		r.pass(5 * time.Minute)
		assert.Zero(r, r.tableSize())
	})
}

func TestAnIdleClientsBareSetDoesNotReplaceAnEvictedLock(t *testing.T) {
	for name, locker := range map[string]func(*redlock.Client) *redlock.Locker{
		"mutex":  func(c *redlock.Client) *redlock.Locker { return c.Mutex("a") },
		"reader": func(c *redlock.Client) *redlock.Locker { return c.RWMutex("a").Reader() },
	} {
		t.Run(name, func(t *testing.T) {
			withOneNode(t, "", func(r *rig, idler *redlock.Client, _ routes) {
				r.nodes[0].SetEvictionPolicy("volatile-lru")
				lease, err := r.client().Mutex("a").Lock(r.within(20 * time.Second))
				require.NoError(r, err)
				r.pass(time.Second)
				evictVolatile(r.nodes[0])
				assertOnly(r.T, r.try(locker(idler)), redlock.ErrTaken)
				r.pass(10 * time.Second)
				r.unlock(lease)
			})
		})
	}
}

func TestADoneMarkFromBeforeANodeBeganToEvictSurvives(t *testing.T) {
	withOneNode(t, "", func(r *rig, c *redlock.Client, _ routes) {
		require.NoError(r, errorOf(c.OncePer(r.Context(), "job", time.Hour, idle)))
		r.nodes[0].SetEvictionPolicy("volatile-lru")
		r.pass(2 * time.Minute)
		evictVolatile(r.nodes[0])
		ran, err := c.OncePer(r.Context(), "job", time.Hour, idle)
		require.NoError(r, err)
		assert.False(r, ran)
	})
}

func TestListShowsAnEvictedLock(t *testing.T) {
	withOneNode(t, "volatile-lru", func(r *rig, c *redlock.Client, _ routes) {
		r.lock(c.Mutex("a"))
		evictVolatile(r.nodes[0])
		locks, err := c.List(r.Context(), "")
		require.NoError(r, err)
		assert.Len(r, locks, 1)
	})
}
