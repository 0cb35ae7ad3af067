// Package quorum joins the transport to the rules: it puts questions to a client's
// nodes, and counts the answers that can be trusted. It knows nothing of what a question means.
package quorum

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/trust"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A Config is how a group judges its nodes, and whom it tells of changes. The
// functions run on a node's own goroutine, and must not block.
type Config struct {
	trust.Policy
	Clock  clock.Clock
	Prefix string
	// MinAge is how long a node's data must have been intact for a usual grant.
	MinAge time.Duration
	// Holding reports whether the client holds a lock.
	Holding func() bool
	// Forgot is told of a node that may have lost its locks: it has a new connection, or new data.
	Forgot func(node int)
	// OtherSeen is told of clients with another list or guard time, as they appear.
	OtherSeen func(other trust.Other, sameList bool)
	// VoteChanged is told that a node has lost its vote, or has it back (nil).
	VoteChanged func(node int, reason error)
}

// A Group is one client's nodes. It is safe for concurrent use.
type Group struct {
	config       Config
	nodes        []*node
	view         atomic.Pointer[trust.View] // stored under mu
	epoch        time.Time
	life         context.Context
	stop         context.CancelFunc
	workers      sync.WaitGroup
	hasVoted     atomic.Bool // a quorum has answered a grant
	closing      atomic.Bool
	lastVote     atomic.Int64 // the moment at which one last began, roughly
	mostPatience time.Duration
	roundTrip    atomic.Int64 // see [Group.RoundTrip]
	rounds       sync.Pool    // see [Round.Free]

	mu      sync.Mutex
	changed chan struct{} // closed, and replaced, when anything is learned of a node
	waiting []*Round      // wait for the same
}

// New returns the group of these nodes, which does nothing until [Group.Connect].
func New(endpoints []*transport.Endpoint, config Config) *Group {
	g := &Group{config: config, epoch: config.Clock.Now().Mono.Add(-1), changed: make(chan struct{})}
	g.life, g.stop = context.WithCancel(context.Background())
	addresses := make([]string, len(endpoints))
	for i, endpoint := range endpoints {
		addresses[i] = endpoint.String()
		g.nodes = append(g.nodes, newNode(g, i, endpoint))
	}
	view := trust.NewView(config.Policy, addresses)
	if len(g.nodes) == transport.ClusterNodes && g.nodes[0].link.Tag() != "" {
		view.List = trust.ListID([]string{"cluster"}) // One cluster is one list, whichever servers the URL names.
	}
	g.view.Store(view)
	g.mostPatience = vote.Limit / time.Duration(view.Majority.Quorum()+1)
	return g
}

// Connect starts to connect, in the background.
func (g *Group) Connect() {
	for _, n := range g.nodes {
		g.workers.Go(func() { n.link.Run(g.life) })
	}
	g.workers.Go(g.watch)
	if !g.config.NoGuard {
		g.workers.Go(g.establishFounding)
	}
}

// View returns what is known of the nodes now.
func (g *Group) View() *trust.View { return g.view.Load() }

// Majority returns the quorum of the client's own list.
func (g *Group) Majority() vote.Voters { return g.view.Load().Majority }

// Address returns the name of a node.
func (g *Group) Address(node int) string { return g.nodes[node].address }

// Link returns the way to one node, for what is not put to a vote.
func (g *Group) Link(node int) *transport.Link { return g.nodes[node].link }

// Post queues a question whose answers nobody waits for, and returns the nodes
// that it is on its way to. It does no I/O.
func (g *Group) Post(to vote.Set, question store.Question) (sent vote.Set) {
	for i := range to.Nodes() {
		if g.nodes[i].link.Send(transport.Request{Command: &question.Command}) == nil {
			sent |= vote.Of(i)
		}
	}
	return sent
}

// StopGranting ends the waits for a grant or a founding, now and later.
func (g *Group) StopGranting() {
	g.closing.Store(true)
	g.announce()
}

// Granting reports whether [Group.StopGranting] is yet to be called.
func (g *Group) Granting() bool { return !g.closing.Load() }

// Close waits until the durable commands are done or ctx ends, then hangs up.
func (g *Group) Close(ctx context.Context) {
	for _, n := range g.nodes {
		n.link.Drain(ctx)
	}
	g.stop()
	g.workers.Wait()
}

// Closed reports whether the group has hung up.
func (g *Group) Closed() bool { return g.life.Err() != nil }

func (g *Group) those(test func(*node) bool) (nodes vote.Set) {
	for i, n := range g.nodes {
		if test(n) {
			nodes |= vote.Of(i)
		}
	}
	return nodes
}

// learn replaces the view with a function of it.
func (g *Group) learn(next func(*trust.View) *trust.View) {
	g.mu.Lock()
	before := g.view.Load()
	after := next(before)
	g.view.Store(after)
	g.mu.Unlock()
	for _, other := range after.Others {
		if !slices.ContainsFunc(before.Others, other.Same) {
			g.recheck(after.Majority.All() &^ other.Shared)
			g.config.OtherSeen(other, other.List == after.List)
		}
	}
}

// announce wakes everyone who waits for news of a node.
func (g *Group) announce() {
	g.mu.Lock()
	close(g.changed)
	waiting := g.waiting
	g.changed, g.waiting = make(chan struct{}), nil
	g.mu.Unlock()
	for _, r := range waiting {
		r.wake()
	}
}

// nextChange returns a channel that is closed at the next news.
func (g *Group) nextChange() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.changed
}

// wakeAtChange has a locked round woken at the next news, and reports whether it has missed any.
func (g *Group) wakeAtChange(r *Round) (missed bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !r.waiting {
		r.waiting, g.waiting = true, append(g.waiting, r)
	}
	return g.view.Load() != r.view
}

// restartPatience gives the nodes that have never answered their time anew. One that
// is only further away than the first to answer must not pass for silent.
func (g *Group) restartPatience() {
	for _, n := range g.nodes {
		if n.checked.Load() == 0 {
			n.lateSince.Store(int64(g.now()))
		}
	}
}

// await reports whether the condition came true before ctx or the group ended.
func (g *Group) await(ctx context.Context, condition func() bool) bool {
	for {
		changed := g.nextChange()
		if condition() {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		case <-g.life.Done():
			return false
		}
	}
}

// A moment is a monotonic time that fits an atomic. No moment is 0.
type moment = time.Duration

func (g *Group) moment(t clock.Instant) moment { return t.Mono.Sub(g.epoch) }

func (g *Group) now() moment { return g.moment(g.config.Clock.Now()) }
