package redlock_test

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// These tests run in real time: in a bubble, a wait for a mutex that is held across a write
// would stop the clock, and hang instead of failing. forever is ample on a loaded machine.
const forever = 10 * time.Second

// A snaredConn's writes heed neither a deadline nor Close, as a user's wrapper may not.
type snaredConn struct {
	net.Conn
	snare *snare
}

func (c snaredConn) Write(data []byte) (int, error) {
	c.snare.enter()
	return c.Conn.Write(data)
}

// A snaredClient makes a client that has been used, and the snare for its writes.
type snaredClient func(*testing.T, ...redlock.Option) (*redlock.Client, *snare)

// withSnaredWrites runs a test for each way in which a user supplies connections.
func withSnaredWrites(t *testing.T, test func(*testing.T, snaredClient)) {
	var nodes []*embedded.Node
	for range 5 {
		node := embedded.New(clock.Real{})
		t.Cleanup(node.Close)
		nodes = append(nodes, node)
	}
	for name, open := range map[string]func(string, dialer) (*pool.Pool, error){
		"WithDialer": func(address string, dial dialer) (*pool.Pool, error) {
			return pool.Open(address, pool.WithDialer(dial))
		},
		"FromRedigo": func(address string, dial dialer) (*pool.Pool, error) {
			return pool.FromRedigo(address, &redis.Pool{DialContext: func(ctx context.Context) (redis.Conn, error) {
				return redis.DialContext(ctx, "tcp", address, redis.DialContextFunc(dial))
			}}), nil
		},
	} {
		connect := func(t *testing.T, options ...redlock.Option) (*redlock.Client, *snare) {
			s := newSnare()
			var pools []*pool.Pool
			for i, node := range nodes {
				p, err := open(fmt.Sprintf("node%d:6379", i), func(ctx context.Context, network, address string) (net.Conn, error) {
					conn, err := node.Dial(ctx, network, address)
					if err != nil {
						return nil, err
					}
					return snaredConn{conn, s}, nil
				})
				require.NoError(t, err)
				pools = append(pools, p)
			}
			c, err := redlock.New(pools, options...)
			require.NoError(t, err)
			t.Cleanup(func() {
				s.lift()
				assert.NoError(t, c.Close())
			})
			require.NoError(t, c.Mutex(t.Name()).Do(t.Context(), idle))
			letConnectionsIdle()
			return c, s
		}
		t.Run(name, func(t *testing.T) { test(t, connect) })
	}
}

// letConnectionsIdle makes it likely that the next caller has them to itself, and so is tempted to write.
func letConnectionsIdle() { time.Sleep(50 * time.Millisecond) }

func lockNow(t *testing.T, locker *redlock.Locker) *redlock.Lease {
	t.Helper()
	lease, err := locker.TryLock(t.Context())
	require.NoError(t, err)
	return lease
}

func TestABlockedWriteDelaysTheEndOfNoLease(t *testing.T) {
	withSnaredWrites(t, func(t *testing.T, connect snaredClient) {
		for name, write := range map[string]func(context.Context, *redlock.Lease) error{
			"the client's own": func(context.Context, *redlock.Lease) error { return nil },
			"another's Unlock": func(ctx context.Context, other *redlock.Lease) error { return other.Unlock(ctx) },
			"another's Extend": func(ctx context.Context, other *redlock.Lease) error { return other.Extend(ctx) },
		} {
			t.Run(name, func(t *testing.T) {
				host := clock.NewFake(1)
				c, writes := connect(t, redlock.WithClock(host))
				host.Pause() // The writes block before any timer of these leases has run.
				other := lockNow(t, c.Mutex(t.Name()+" other"))
				ctx := lockNow(t, c.Mutex(t.Name())).Context()
				done := ctx.Done()
				letConnectionsIdle()

				writes.set.Store(true)
				go func() { _ = write(t.Context(), other) }()
				letConnectionsIdle()
				host.Resume()
				require.Eventually(t, func() bool { return writes.caught.Load() > 0 }, forever, time.Millisecond)
				require.Eventually(t, func() bool {
					go host.Advance(time.Second) // Real timers do not wait for each other either.
					return isClosed(done)
				}, forever, 5*time.Millisecond, "the lease outlives its validity")
				assert.ErrorIs(t, context.Cause(ctx), redlock.ErrLost)
			})
		}
	})
}

func TestABlockedWriteKeepsNoCallPastItsContext(t *testing.T) {
	type call = func(context.Context, *redlock.Client, *redlock.Lease) error
	calls := map[string]call{
		"TryLock": func(ctx context.Context, c *redlock.Client, _ *redlock.Lease) error {
			return errorOf(c.Mutex("free").TryLock(ctx))
		},
		"Lock": func(ctx context.Context, c *redlock.Client, _ *redlock.Lease) error {
			return errorOf(c.Mutex("free").Lock(ctx))
		},
		"Inspect": func(ctx context.Context, c *redlock.Client, _ *redlock.Lease) error {
			return errorOf(c.Inspect(ctx, "free"))
		},
		"Unlock": func(ctx context.Context, _ *redlock.Client, l *redlock.Lease) error { return l.Unlock(ctx) },
		"Extend": func(ctx context.Context, _ *redlock.Client, l *redlock.Lease) error { return l.Extend(ctx) },
		"Fence":  func(ctx context.Context, _ *redlock.Client, l *redlock.Lease) error { return errorOf(l.Fence(ctx)) },
		"Detach": func(ctx context.Context, _ *redlock.Client, l *redlock.Lease) error { return errorOf(l.Detach(ctx)) },
	}
	withSnaredWrites(t, func(t *testing.T, connect snaredClient) {
		for name, call := range calls {
			t.Run(name, func(t *testing.T) {
				c, writes := connect(t)
				lease := lockNow(t, c.Mutex(t.Name()))
				letConnectionsIdle()

				writes.set.Store(true)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var result atomic.Pointer[error]
				go func() { result.Store(new(call(ctx, c, lease))) }()
				require.Eventually(t, func() bool { return writes.caught.Load() > 0 }, forever, time.Millisecond)
				cancel()
				require.Eventually(t, func() bool { return result.Load() != nil }, forever, time.Millisecond, "the call has not returned")
				assert.ErrorIs(t, *result.Load(), context.Canceled)
			})
		}
	})
}
