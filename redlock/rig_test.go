package redlock_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// validity is what the default drift allowance leaves of the default TTL.
const validity = 10*time.Second - 100*time.Millisecond - 2*time.Millisecond

// A rig is five embedded nodes in a synctest bubble. Time moves only while every
// goroutine waits, so sleeps cost nothing and durations are exact.
type rig struct {
	*testing.T
	nodes []*embedded.Node
	pools []*pool.Pool
	used  bool

	mu     sync.Mutex
	writes []write
	// forge, unless it is nil, replaces each reply after the next few honest ones.
	forge  func() string
	honest int
}

type write struct {
	node int
	data []byte
}

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t}
		for i := range 5 {
			node := embedded.New(clock.Real{})
			t.Cleanup(node.Close)
			p, err := pool.Open(fmt.Sprint("node", i), pool.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := node.Dial(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return newWire(r, i, conn), nil
			}))
			require.NoError(t, err)
			r.nodes, r.pools = append(r.nodes, node), append(r.pools, p)
		}
		test(r)
	})
}

// withClient is withRig with one client of default options.
func withClient(t *testing.T, test func(*rig, *redlock.Client)) {
	withRig(t, func(r *rig) { test(r, r.client()) })
}

// client returns a client that has connected. The first also waits for the nodes' first use to be recorded.
func (r *rig) client(options ...redlock.Option) *redlock.Client {
	r.Helper()
	return r.clientOf(r.pools, options...)
}

func (r *rig) awaitFirstUse(client *redlock.Client) {
	if !r.used {
		r.used = true
		require.NoError(r, errorOf(client.Health(r.Context())))
	}
	synctest.Wait()
}

func (r *rig) lock(locker *redlock.Locker) *redlock.Lease {
	r.Helper()
	lease, err := locker.TryLock(r.Context())
	require.NoError(r, err)
	return lease
}

func (r *rig) try(locker *redlock.Locker) error {
	_, err := locker.TryLock(r.Context())
	return err
}

func (r *rig) unlock(lease *redlock.Lease) {
	r.Helper()
	require.NoError(r, lease.Unlock(r.Context()))
}

// pass lets time pass, and everything that is then due happen.
func (r *rig) pass(d time.Duration) {
	synctest.Sleep(d)
}

func (r *rig) within(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), d)
	r.Cleanup(cancel)
	return ctx
}

func (r *rig) cancelled() context.Context {
	ctx, cancel := context.WithCancel(r.Context())
	cancel()
	return ctx
}

// start runs a call until it has returned or has to wait.
func (r *rig) start(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	synctest.Wait()
	return result
}

var (
	everyNode = []int{0, 1, 2, 3, 4}
	majority  = []int{0, 1, 2}
)

func (r *rig) each(nodes []int, do func(*embedded.Node)) {
	for _, node := range nodes {
		do(r.nodes[node])
	}
	synctest.Wait()
}

func (r *rig) stop(nodes ...int)    { r.each(nodes, (*embedded.Node).Stop) }
func (r *rig) freeze(nodes ...int)  { r.each(nodes, (*embedded.Node).Freeze) }
func (r *rig) thaw(nodes ...int)    { r.each(nodes, (*embedded.Node).Thaw) }
func (r *rig) restart(nodes ...int) { r.each(nodes, (*embedded.Node).Restart) }

// occupy has another program set a key on these nodes.
func (r *rig) occupy(key string, nodes ...int) {
	r.each(nodes, func(node *embedded.Node) { require.NoError(r, errorOf(node.Do("SET", key, "foreign"))) })
}

// erase deletes every lock behind its holder's back.
func (r *rig) erase() {
	r.each(everyNode, func(node *embedded.Node) {
		node.Evict(func(key string, _ bool) bool { return !strings.Contains(key, "~redlock:") })
	})
}

// copies returns the running nodes that have a key.
func (r *rig) copies(key string) (nodes []int) {
	synctest.Wait()
	for i, node := range r.nodes {
		if exists, _ := node.Do("EXISTS", key); exists == int64(1) {
			nodes = append(nodes, i)
		}
	}
	return nodes
}

// asked returns the nodes that were written to since it was last called, in order.
func (r *rig) asked() []int { return r.askedAbout("") }

func (r *rig) askedAbout(text string) (nodes []int) {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.writes {
		if bytes.Contains(w.data, []byte(text)) {
			nodes = append(nodes, w.node)
		}
	}
	r.writes = nil
	return nodes
}

// goroutines counts those in the bubble.
func (r *rig) goroutines() int {
	synctest.Wait()
	stacks := make([]byte, 4<<20)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte(", synctest bubble "))
}

func idle(context.Context) error { return nil }

func awaitEnd(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// errorOf drops a call's first result.
func errorOf[T any](_ T, err error) error { return err }
