package redlock_test

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// overdue is how long a call waits before it cannot be overtaken.
const overdue = 700 * time.Millisecond

// lags are how long one client's writes to each node take.
type lags [5]atomic.Int64

func (l *lags) set(lag time.Duration, nodes ...int) {
	for _, node := range nodes {
		l[node].Store(int64(lag))
	}
}

type laggingConn struct {
	net.Conn
	lag *atomic.Int64
}

func (c laggingConn) Write(data []byte) (int, error) {
	time.Sleep(time.Duration(c.lag.Load()))
	return c.Conn.Write(data)
}

// laggingPools have links that can be slowed. Those to these nodes are slow from the start.
func (r *rig) laggingPools(lag time.Duration, nodes ...int) ([]*pool.Pool, *lags) {
	links, pools := new(lags), []*pool.Pool{}
	links.set(lag, nodes...)
	for i, node := range r.nodes {
		pools = append(pools, r.pool(fmt.Sprint("node", i), func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := node.Dial(ctx, network, address)
			return laggingConn{newWire(r, i, conn), &links[i]}, err
		}))
	}
	return pools, links
}

// laggingClient is a client of laggingPools that has timed its links.
func (r *rig) laggingClient(lag time.Duration, nodes ...int) (*redlock.Client, *lags) {
	pools, links := r.laggingPools(lag, nodes...)
	client := r.clientOf(pools)
	r.unlock(r.lock(client.Mutex("warm-up")))
	r.pass(time.Second)
	return client, links
}

func TestANodeThatIsMuchSlowerThanTheOthersIsAskedLast(t *testing.T) {
	withRig(t, func(r *rig) {
		c, _ := r.laggingClient(150*time.Millisecond, 0)
		began := time.Now()
		r.asked()
		r.lock(c.Mutex("a"))
		assert.Zero(r, time.Since(began))
		assert.Equal(r, []int{1, 2, 3}, r.askedAbout("NX"))
	})
}

func TestAVoteMovesOnFromANodeByTheOthersRoundTrips(t *testing.T) {
	withRig(t, func(r *rig) {
		c, links := r.laggingClient(2*time.Millisecond, 0)
		links.set(50*time.Millisecond, 0)
		began := time.Now()
		r.lock(c.Mutex("a"))
		assert.InDelta(r, 5*time.Millisecond, time.Since(began), float64(time.Microsecond))
		r.pass(time.Second)
	})
}

func TestAWokenWaiterAsksEveryNodeAtOnce(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		const lag = 10 * time.Millisecond
		far, _ := r.laggingClient(lag, everyNode...)
		lease := r.lock(c.Mutex("a"))
		next := r.wait(r.Context(), far.Mutex("a"))
		r.pass(200 * time.Millisecond)
		r.unlock(lease)
		r.pass(lag)
		r.granted(next)
	})
}

// withSlowWaiter has a call wait for a held lock, then two more on healthy links. After so long, the first one's links slow down.
func withSlowWaiter(t *testing.T, waited, lag time.Duration, nodes []int, test func(r *rig, slow, second, third *waiting)) {
	withClient(t, func(r *rig, c *redlock.Client) {
		lagging, links := r.laggingClient(0)
		clients, calls := []*redlock.Client{lagging, r.client(), r.client()}, []*waiting{}
		lease := r.lock(c.Mutex("a"))
		for _, client := range clients {
			r.pass(30 * time.Millisecond)
			calls = append(calls, r.wait(r.Context(), client.Mutex("a")))
		}
		r.pass(waited)
		links.set(lag, nodes...)
		r.unlock(lease)
		test(r, calls[0], calls[1], calls[2])
		links.set(0, nodes...)
		r.pass(time.Second)
	})
}

func TestASlowWaiterIsOvertakenAndKeepsItsPlace(t *testing.T) {
	withSlowWaiter(t, 0, 50*time.Millisecond, everyNode, func(r *rig, slow, second, third *waiting) {
		r.pass(time.Millisecond)
		require.False(r, second.returned(), "the first has a moment to take its turn")
		r.pass(2 * time.Millisecond)
		lease := r.granted(second)
		r.pass(overdue)
		r.unlock(lease)
		r.pass(150 * time.Millisecond)
		r.granted(slow)
		assert.False(r, third.returned())
	})
}

func TestAWaiterThatIsOverdueIsNotOvertaken(t *testing.T) {
	withSlowWaiter(t, overdue, 50*time.Millisecond, everyNode, func(r *rig, slow, second, _ *waiting) {
		r.pass(150 * time.Millisecond)
		r.granted(slow)
		assert.False(r, second.returned())
	})
}

func TestAWaiterWhoseLinksFailItStandsBack(t *testing.T) {
	withSlowWaiter(t, 0, 400*time.Millisecond, majority, func(r *rig, _, second, _ *waiting) {
		r.pass(10 * time.Millisecond)
		r.granted(second)
		r.pass(30 * time.Millisecond)
		for _, node := range r.nodes[3:] {
			value, err := node.Do("GET", "a")
			require.NoError(r, err)
			assert.Equal(r, r.value(), value, "it has given back its grants")
		}
	})
}

func TestAWaiterThatRollsBackIsStillFirstOnEveryNode(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		for _, node := range majority {
			require.NoError(r, errorOf(r.nodes[node].Do("SET", "a", "foreign")))
		}
		r.wait(r.Context(), c.Mutex("a"))
		assert.Equal(r, everyNode, r.copies("a~redlock:queue"))
	})
}

func TestAWaiterThatNeedsAFarNodeWaitsForIt(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		const lag = 20 * time.Millisecond
		mixed, _ := r.laggingClient(lag, 3, 4)
		require.NoError(r, errorOf(r.nodes[0].Do("SET", "a", "left over")))
		lease := r.lock(c.Mutex("a"))
		next := r.wait(r.Context(), mixed.Mutex("a"))
		r.pass(200 * time.Millisecond)
		r.unlock(lease)
		r.pass(3 * lag)
		r.granted(next)
	})
}

func TestWaitersThatWinAMinorityDoNotKeepOvertakingEachOther(t *testing.T) {
	for _, lag := range []time.Duration{0, 100 * time.Microsecond, 300 * time.Microsecond, time.Millisecond} {
		withRig(t, func(r *rig) {
			first, _ := r.laggingClient(100*time.Microsecond, everyNode...)
			second, _ := r.laggingClient(lag, everyNode...)
			for _, node := range majority {
				require.NoError(r, errorOf(r.nodes[node].Do("SET", "a", "foreign")))
			}
			for _, client := range []*redlock.Client{first, second} {
				r.wait(r.Context(), client.Mutex("a"))
				r.pass(50 * time.Millisecond)
			}
			r.asked()
			r.pass(200 * time.Millisecond)
			assert.Less(r, len(r.asked()), 100, lag)
		})
	}
}

func TestAVoteThatFindsAnotherListIsNotLostBeforeEveryNodesNoteIsRead(t *testing.T) {
	withRig(t, func(r *rig) {
		c, _ := r.laggingClient(2*time.Millisecond, 1, 2, 3, 4)
		r.pass(5 * time.Second)
		var aliases []*pool.Pool
		for i, node := range r.nodes {
			aliases = append(aliases, r.pool(fmt.Sprint("alias", i), node.Dial))
		}
		other := r.clientOf(aliases)
		r.unlock(r.lock(other.Mutex("b")))

		r.lock(c.Mutex("a"))
		assertOnly(r.T, r.try(other.Mutex("a")), redlock.ErrTaken)
		r.pass(time.Second)
	})
}

func TestTryLockFindsTheFreePermitOverSlowLinks(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		const permits = 20
		for range permits - 1 {
			r.lock(c.Semaphore("a", permits))
		}
		far, links := r.laggingClient(0)
		r.unlock(r.lock(far.Semaphore("warm-up", permits)))
		links.set(550*time.Millisecond, everyNode...)
		for range 3 {
			lease, err := far.Semaphore("a", permits).TryLock(r.Context())
			require.NoError(r, err)
			r.unlock(lease)
			r.pass(5 * time.Second)
		}
	})
}
