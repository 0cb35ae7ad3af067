package quorum

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/trust"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A client is active while it holds a lock, and while a vote of its own may be open.
// It then keeps what it knows of its nodes fresh. An idle one hardly talks to them.
const (
	activeFor = vote.Limit + 2*activityStep
	// activityStep spares most votes a write that every core would see.
	activityStep = 100 * time.Millisecond
	// evidenceInterval lets a holder put its founding back within [trust.FirstUseWait] of a flush.
	evidenceInterval = 400 * time.Millisecond
	// checkInterval keeps checks within [trust.Freshness], and Sentinels' confirmations alive.
	checkInterval = time.Second
	// addressInterval is how often a new connection is made, to see whether the address still leads to the same server.
	addressInterval = 20 * time.Second
	idleInterval    = time.Minute
)

var (
	ping            = &transport.Command{Name: "PING", Essential: true}
	errAddressMoved = errors.New("its address now leads to another server")
)

// markActive is called as a vote that makes or keeps a holder begins.
func (g *Group) markActive(now moment) {
	last := moment(g.lastVote.Load())
	if last != 0 && now-last < activityStep {
		return
	}
	if g.lastVote.Store(int64(now)); last == 0 || g.now()-last >= activeFor {
		g.announce()
	}
}

func (g *Group) active(now moment) bool {
	last := moment(g.lastVote.Load())
	return last != 0 && now-last < activeFor || g.config.Holding()
}

// A watch is when a node was last asked for each kind of look.
type watch struct {
	evidence, check, address, restore moment
	// sources were connected at the last try to restore the node.
	sources              vote.Set
	following, restoring atomic.Bool
}

// watch looks at each node when that is due, until the group closes.
func (g *Group) watch() {
	watches := make([]watch, len(g.nodes))
	for {
		changed, now := g.nextChange(), g.now()
		next, active := now+idleInterval, g.active(now)
		for i, n := range g.nodes {
			next = min(next, n.look(&watches[i], now, active))
		}
		if timing.Sleep(g.life, g.config.Clock, next-now, changed) != nil {
			return
		}
	}
}

// look does what is due for the node, and returns when to come back.
func (n *node) look(w *watch, now moment, active bool) (next moment) {
	g := n.group
	next = now + idleInterval
	due := func(last *moment, interval time.Duration) bool {
		isDue := now >= *last+interval
		if isDue {
			*last = now
		}
		next = min(next, *last+interval)
		return isDue
	}
	if n.disconnected.Load() != nil {
		w.address = 0
		return next
	}
	// Loaded any sooner, the view could lack a node that has just connected.
	checked, view := moment(n.checked.Load()), g.view.Load()
	if w.check > checked && now > w.check+n.patience() {
		n.markLate(now)
	}
	w.check, w.address = max(w.check, checked), cmp.Or(w.address, checked)
	w.evidence = max(w.evidence, w.check)

	checks, addresses := idleInterval, idleInterval
	if active {
		checks, addresses = checkInterval, addressInterval
	}
	if view.Nodes[n.index].Replica() && checked > w.address {
		addresses = 0 // After a fail-over the address may lead to the new master.
	}
	if votesAt := moment(n.votesAt.Load()); votesAt > w.check {
		checks = min(checks, votesAt-w.check) // That check reports that the node has its vote back.
	}
	if due(&w.check, checks) {
		n.link.Recheck()
	} else if active && !g.config.NoGuard && due(&w.evidence, evidenceInterval) {
		_ = n.link.Send(transport.Request{Command: ping, Evidence: true}) // The link rechecks a node that fails this.
	}
	if view.Nodes[n.index].ConfirmedUntil == nil && due(&w.address, addresses) {
		g.runOne(&w.following, n.followAddress)
	}
	if view.Founded && view.Restoring.Has(n.index) && (w.sources != g.connected() || due(&w.restore, restorePause)) {
		w.restore, w.sources, next = now, g.connected(), min(next, now+restorePause)
		g.runOne(&w.restoring, n.restore)
	}
	return next
}

// runOne starts a task unless its last run is still going.
func (g *Group) runOne(running *atomic.Bool, task func()) {
	if running.CompareAndSwap(false, true) {
		g.workers.Go(func() {
			defer running.Store(false)
			task()
		})
	}
}

// followAddress leaves the server if a new connection reaches another one.
func (n *node) followAddress() {
	g := n.group
	ctx, cancel := timing.WithTimeout(g.life, g.config.Clock, lastProbeLimit, errNoAnswer)
	defer cancel()
	conn, err := n.link.Dial(ctx)
	if err != nil {
		return
	}
	defer conn.Close()
	var moved bool
	if n.state().RunID != "" {
		info, err := trust.ReadInfo(conn.Do(ctx, infoCommand))
		moved = err == nil && info.RunID != n.state().RunID
	} else {
		reply := conn.Do(ctx, store.ReadGeneration(g.config.Prefix))
		id, _ := reply.Value.([]byte)
		moved = reply.Err == nil && string(id) != n.state().Record.Generation.ID
	}
	if moved {
		n.link.Reconnect(errAddressMoved)
	}
}
