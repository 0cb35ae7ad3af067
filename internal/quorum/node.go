package quorum

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/trust"
)

var errNoAnswer = errors.New("has not answered")

// A node is what the group has seen of one master lately.
type node struct {
	group   *Group
	index   int
	address string
	link    *transport.Link

	roundTrip    atomic.Int64          // smoothed
	lateSince    atomic.Int64          // a moment, or 0 while the node answers in time
	checked      atomic.Int64          // the moment at which the last good check began
	votesAt      atomic.Int64          // the moment at which it has waited long enough, or 0
	retest       atomic.Bool           // the next check is to try a lock cycle
	wasFit       atomic.Bool           // some check has passed, and not excluded it
	disconnected atomic.Pointer[error] // why there is no connection
	voteless     atomic.Bool           // as last reported
}

func newNode(g *Group, index int, endpoint *transport.Endpoint) *node {
	n := &node{group: g, index: index, address: endpoint.String()}
	n.link = transport.NewLink(endpoint, g.config.Clock, transport.Hooks{Prefix: g.config.Prefix, SharedKey: store.TableKey(g.config.Prefix), Check: n.check, Changed: n.changed})
	n.disconnected.Store(&errNoAnswer)
	n.markLate(g.now())
	return n
}

// state returns nil for a node that has never been read.
func (n *node) state() *trust.Node { return n.group.view.Load().Nodes[n.index] }

func (n *node) excluded() error {
	if s := n.state(); s != nil {
		return s.Excluded
	}
	return nil
}

// objection returns why a yes from the node would not count now.
func (n *node) objection(now clock.Instant, minAge time.Duration) error {
	if err := n.disconnected.Load(); err != nil {
		return *err
	}
	view := n.group.view.Load()
	state := view.Nodes[n.index]
	return cmp.Or(state.Excluded, state.Cycle, view.Objection(n.index, n.group.need(trust.Need{Age: minAge, Grant: minAge > 0}), now, now))
}

func (n *node) changed(err error) {
	if err == nil {
		n.disconnected.Store(nil)
		n.group.config.Forgot(n.index)
	} else {
		n.disconnected.Store(&err)
		n.markLate(n.group.now())
	}
	n.report()
}

// report wakes those who wait for news, and tells the client if the node has lost its vote, or has it back.
func (n *node) report() {
	g := n.group
	defer g.announce()
	minAge := g.config.MinAge
	if !g.Founded() {
		minAge = 0 // The node may yet prove a founder.
	}
	now := g.config.Clock.Now()
	reason, votesAt := n.objection(now, minAge), moment(0)
	if guarded, ok := errors.AsType[*trust.Guarded](reason); ok {
		votesAt = g.moment(now) + time.Duration(guarded.VotesAt.UnixNano()) - now.Wall
	}
	n.votesAt.Store(int64(votesAt))
	if voteless := reason != nil; n.voteless.Swap(voteless) != voteless {
		g.noteRoundTrips()
		g.config.VoteChanged(n.index, trust.WithRemedy(reason))
	}
}
