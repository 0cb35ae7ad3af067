// Package redlocktest gives a unit test a [redlock.Client] on five nodes inside
// the process, with no Redis, Docker or socket. The client and its scripts are
// the real ones.
//
// A [Kit] plays the rest of the world: rivals, lost locks, failing nodes and the
// passing of time. It also works in a [testing/synctest] bubble.
package redlocktest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// Nodes is how many nodes a kit has. They are numbered from 0, and any three are a quorum.
const Nodes = 5

// TB is the part of [testing.TB] that a kit uses.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// A Kit is a set of nodes, their clients, and the clock that they share. It is
// safe for concurrent use. A method that cannot do as it says fails the test.
type Kit struct {
	// Client is for the code under test.
	Client *redlock.Client

	t       TB
	options []redlock.Option
	clock   *steppedClock
	nodes   []*embedded.Node
	pools   []*pool.Pool
	rival   func() *redlock.Client

	mu      sync.Mutex
	clients []*redlock.Client
}

// New returns a kit that is closed when the test ends. The options are for all
// its clients, but for [redlock.WithClock], which is ignored.
func New(t TB, options ...redlock.Option) *Kit {
	t.Helper()
	k := &Kit{t: t, options: options, clock: newSteppedClock()}
	t.Cleanup(k.Close)
	for i := range Nodes {
		node := embedded.New(k.clock)
		node.SetEvictionPolicy("volatile-lru") // as most hosted ones have; only [Kit.Evict] evicts
		p, err := pool.Open(fmt.Sprintf("node%d", i), pool.WithDialer(node.Dial))
		k.must(err, "cannot reach node %d", i)
		k.nodes, k.pools = append(k.nodes, node), append(k.pools, p)
	}
	k.Client = k.NewClient()
	k.rival = sync.OnceValue(func() *redlock.Client {
		return k.NewClient(redlock.WithLabel("rival"), redlock.WithObserver(nil), redlock.WithLogger(nil))
	})
	// A node that fails before its first use is recorded would hold up the others.
	k.skipFirstUse()
	k.await(k.Client, "the nodes to vote", func(health redlock.Health) bool { return health.Quorum+health.Spare == Nodes })
	return k
}

// Start is [New] for code that has no test, such as an example. The kit panics
// where it would fail a test, and the caller must [Kit.Close] it.
func Start(options ...redlock.Option) *Kit { return New(noTest{}, options...) }

type noTest struct{}

func (noTest) Helper()                           {}
func (noTest) Cleanup(func())                    {}
func (noTest) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

// NewClient returns one more client, as another process would have. Its options
// come after the kit's.
func (k *Kit) NewClient(options ...redlock.Option) *redlock.Client {
	k.t.Helper()
	client, err := redlock.New(k.pools, slices.Concat(k.options, options, []redlock.Option{redlock.WithClock(k.clock)})...)
	k.must(err, "cannot make a client")
	k.mu.Lock()
	defer k.mu.Unlock()
	k.clients = append(k.clients, client)
	return client
}

// Hold has a rival, labelled "rival", take the mutex of this name, which must be
// free. Unlock the lease to let others in.
func (k *Kit) Hold(name string) *redlock.Lease {
	k.t.Helper()
	lease, err := k.rival().Mutex(name).TryLock(context.Background())
	k.must(err, "cannot hold %q", name)
	return lease
}

// Lose takes a lock of any type away from its holders, as [redlock.Client.Break]
// does, and advances time until it is free: by one TTL at most. When Lose returns,
// their contexts have ended with [redlock.ErrLost].
func (k *Kit) Lose(name string) {
	k.t.Helper()
	status, err := k.rival().Break(context.Background(), name)
	k.must(err, "cannot lose %q", name)
	if len(status.Holders) == 0 {
		k.t.Fatalf("redlocktest: cannot lose %q: nobody holds it", name)
	}
	life := status.Holders[0].Remaining
	for _, holder := range status.Holders {
		life = max(life, holder.Remaining)
	}
	k.Advance(life + step)
}

// Close closes the clients and the nodes.
func (k *Kit) Close() {
	for _, node := range k.nodes {
		node.Thaw() // A client would wait for it to confirm releases.
	}
	for _, client := range k.allClients() {
		_ = client.Close() // It never fails.
	}
	for _, node := range k.nodes {
		node.Close()
	}
}

func (k *Kit) allClients() []*redlock.Client {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.clients)
}

func (k *Kit) must(err error, format string, args ...any) {
	k.t.Helper()
	if err != nil {
		k.t.Fatalf("redlocktest: %s: %v", fmt.Sprintf(format, args...), err)
	}
}
