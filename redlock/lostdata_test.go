package redlock_test

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// withOneNode gives a test a holder of "a" on a single node, and that holder's route to it.
func withOneNode(t *testing.T, policy string, test func(r *rig, holder *redlock.Client, path routes)) {
	withRig(t, func(r *rig) {
		r.nodes, r.pools = r.nodes[:1], r.pools[:1]
		r.nodes[0].SetEvictionPolicy(policy)
		holder, path := r.routedClient()
		test(r, holder, path)
	})
}

// awaitSuccessor takes a lock, and checks that a lease had ended by then.
func (r *rig) awaitSuccessor(ended context.Context, locker *redlock.Locker) {
	r.Helper()
	require.NoError(r, errorOf(locker.Lock(r.within(time.Minute))))
	require.ErrorIs(r, context.Cause(ended), redlock.ErrLost)
}

var losses = map[string]func(*embedded.Node){"a flush": (*embedded.Node).Flush, "a restart": (*embedded.Node).Restart}

func TestAHolderOutlastsTheLossOfItsOnlyNodesData(t *testing.T) {
	for name, lose := range losses {
		t.Run(name, func(t *testing.T) {
			withOneNode(t, "", func(r *rig, holder *redlock.Client, _ routes) {
				veteran, lease := r.client(), r.lock(holder.Mutex("a"))
				r.lock(veteran.Mutex("b"))
				r.pass(50 * time.Millisecond)
				lose(r.nodes[0])
				require.Error(r, r.try(veteran.Mutex("a")))
				require.Error(r, r.try(r.client().Mutex("a")))
				r.pass(time.Minute)
				assertOnly(r.T, r.try(veteran.Mutex("a")), redlock.ErrTaken)
				r.unlock(lease)
			})
		})
	}
}

func TestAHolderAloneKeepsAFlushFromPassingForAFirstUse(t *testing.T) {
	withOneNode(t, "", func(r *rig, holder *redlock.Client, _ routes) {
		lease := r.lock(holder.Mutex("a"))
		for range 7 {
			r.pass(20*time.Second + 150*time.Millisecond) // Each time is another point between the holder's checks.
			r.nodes[0].Flush()
			newcomer := r.client()
			assertOnly(r.T, r.try(newcomer.Mutex("b")), redlock.ErrNoQuorum)
			require.NoError(r, newcomer.Close())
		}
		r.unlock(lease)
	})
}

func TestALongTTLEndsWithinTheGuardTimeOfItsLastConfirmation(t *testing.T) {
	for name, options := range map[string][]redlock.Option{"renewing": nil, "without renewal": {redlock.WithoutRenewal()}} {
		t.Run(name, func(t *testing.T) {
			withOneNode(t, "", func(r *rig, holder *redlock.Client, path routes) {
				rival, lease := r.client(), r.lock(holder.Mutex("a", append(options, redlock.WithTTL(time.Hour))...))
				r.pass(time.Minute)
				ctx := lease.Context()
				require.NoError(r, ctx.Err())
				life, err := redis.Int64(r.nodes[0].Do("PTTL", "a"))
				require.NoError(r, err)
				assert.Greater(r, life, (58 * time.Minute).Milliseconds())

				path.cut(0)
				r.restart(0)
				r.awaitSuccessor(ctx, rival.Mutex("a"))
			})
		})
	}
}

func TestALeaseWithoutRenewalOrAContextOutlastsAnOutage(t *testing.T) {
	withOneNode(t, "", func(r *rig, holder *redlock.Client, path routes) {
		lease := r.lock(holder.Mutex("a", redlock.WithTTL(time.Hour), redlock.WithoutRenewal()))
		until := lease.Until()
		path.cut(0)
		r.pass(time.Minute)
		path.mend(0)
		r.pass(2 * time.Second)
		assert.Equal(r, until, lease.Until())
		require.NoError(r, lease.Context().Err())
	})
}

func TestWithoutTheGuardAFlushedNodeGrantsAtOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		start, c := time.Now(), r.client(redlock.UnsafeNoGuard())
		r.lock(c.Mutex("a"))
		r.each(everyNode, (*embedded.Node).Flush)
		r.lock(c.Mutex("a"))
		assert.Zero(r, time.Since(start))
	})
}

func TestAClientLeavesAServerThatItsAddressNoLongerLeadsTo(t *testing.T) {
	for name, wait := range map[string]time.Duration{"active": 30 * time.Second, "idle": 2 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				var target atomic.Pointer[embedded.Node]
				target.Store(r.nodes[0])
				pools := []*pool.Pool{r.pool("cache", func(ctx context.Context, network, address string) (net.Conn, error) {
					return target.Load().Dial(ctx, network, address)
				})}
				veteran := r.clientOf(pools)
				if name == "active" {
					r.lock(veteran.Mutex("held"))
				}
				target.Store(r.nodes[1])
				r.pass(wait)
				require.NoError(r, errorOf(veteran.Mutex("a").Lock(r.within(time.Second))))
				assertOnly(r.T, r.try(r.clientOf(pools).Mutex("a")), redlock.ErrTaken)
			})
		})
	}
}

func TestADialThatFailsElsewhereDoesNotPassForAStoppedNode(t *testing.T) {
	for name, failure := range map[string]error{
		"a missing password file":   &fs.PathError{Op: "open", Path: "token", Err: fs.ErrNotExist},
		"a vault that is not there": &net.OpError{Op: "dial", Addr: &net.TCPAddr{Port: 8200}, Err: syscall.ECONNREFUSED},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				holder, paths := r.routedClient()
				ctx := r.lock(holder.Mutex("a")).Context()
				paths.cut(majority...)
				r.restart(majority...)
				for _, i := range []int{3, 4} { // These still run, with the founding.
					r.pools[i] = r.pool(fmt.Sprint("node", i), func(context.Context, string, string) (net.Conn, error) {
						return nil, fmt.Errorf("no credentials: %w", failure)
					})
				}
				r.awaitSuccessor(ctx, r.client().Mutex("a"))
			})
		})
	}
}

func TestAClientWaitsForTheNotesOfASharedNodeThatIsALittleSlow(t *testing.T) {
	withRig(t, func(r *rig) {
		alone, grown := r.clientOf(r.pools[:1]), r.clientOf(r.pools[:3])
		r.pass(30 * time.Second)
		r.lock(alone.Mutex("a"))
		r.freeze(0)
		time.AfterFunc(50*time.Millisecond, r.nodes[0].Thaw)
		assertOnly(r.T, r.try(grown.Mutex("a")), redlock.ErrTaken)
	})
}

func TestDoneMarksAndTheCounterAreCopiedToANodeThatLostThem(t *testing.T) {
	for _, policy := range []string{"", "volatile-lru"} {
		withRig(t, func(r *rig) {
			r.each(everyNode, func(node *embedded.Node) { node.SetEvictionPolicy(policy) })
			c := r.client()
			require.NoError(r, errorOf(c.OncePer(r.Context(), "job", 24*time.Hour, idle)))
			require.NoError(r, errorOf(r.lock(c.Mutex("a")).Fence(r.Context())))
			for _, node := range everyNode {
				if policy != "" {
					r.each(everyNode, evictVolatile)
				}
				r.restart(node)
				r.pass(15 * time.Second)
			}
			assert.Equal(r, everyNode, r.copies("~redlock:fence"))
			ran, err := r.client().OncePer(r.Context(), "job", 24*time.Hour, idle)
			require.NoError(r, err)
			assert.False(r, ran)
		})
	}
}

func TestAHolderOutlastsARivalsAttemptThatIsInTheWayOfItsCopy(t *testing.T) {
	withOneNode(t, "", func(r *rig, holder *redlock.Client, _ routes) {
		lease := r.lock(holder.Mutex("a"))
		r.nodes[0].Flush()
		require.NoError(r, errorOf(r.nodes[0].Do("SET", "a", "to be rolled back", "PX", 4000)))
		r.pass(time.Minute)
		r.unlock(lease)
	})
}

func TestAJobRunsInAShortLivedProcessWithANewList(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		for _, node := range everyNode {
			r.restart(node)
			r.pass(15 * time.Second)
		}
		require.NoError(r, errorOf(c.OncePer(r.Context(), "done", time.Hour, idle)))
		r.pass(time.Minute)
		for name, want := range map[string]bool{"done": false, "new": true} {
			process := r.clientOf(r.pools[:4])
			ran, err := process.OncePer(r.Context(), name, time.Hour, idle)
			require.NoError(r, err)
			assert.Equal(r, want, ran)
			require.NoError(r, process.Close())
		}
	})
}

func TestAJobRunsThoughANodeHasBeenSilentSinceTheFirstUse(t *testing.T) {
	withRig(t, func(r *rig) {
		r.freeze(4)
		require.NoError(r, errorOf(r.client().OncePer(r.within(time.Minute), "job", time.Hour, idle)))
	})
}
