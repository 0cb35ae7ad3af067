package quorum

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/trust"
	"github.com/goredlock/go-redlock/internal/vote"
)

const (
	firstProbeLimit, lastProbeLimit = 500 * time.Millisecond, 3 * time.Second
	firstProbePause, lastProbePause = 10 * time.Millisecond, time.Second
)

var errUnfounded = errors.New("is being set up for this prefix, which takes a second if every node answers")

// establishFounding runs until the client knows of a founding.
func (g *Group) establishFounding() {
	known := func() bool { return g.view.Load().Founding != nil }
	reachable := func() bool {
		return known() || !g.Majority().Blocks(g.view.Load().Excluded|g.those(func(n *node) bool { return n.disconnected.Load() != nil }))
	}
	limit, pause := firstProbeLimit, firstProbePause
	for g.await(g.life, reachable) && !known() {
		first, second := g.probe(limit), []trust.Probe(nil)
		last := first
		if g.view.Load().LooksUnused(first) {
			wait := slices.MaxFunc(first, func(a, b trust.Probe) int { return cmp.Compare(a.Wait(), b.Wait()) })
			// The node's clock may be slower than ours. If it is by more than this, the loop goes round again.
			_ = timing.Sleep(g.life, g.config.Clock, wait.Wait()+wait.Wait()/100+2*time.Millisecond, nil)
			second = g.probe(limit)
			last = second
		}
		// Going by age makes long TTLs wait, so a node that is only slow gets a longer limit first.
		slow := g.those(func(n *node) bool { return last[n.index].Unknown() && n.disconnected.Load() == nil })
		now := g.config.Clock.Now()
		g.learn(func(v *trust.View) *trust.View {
			if v = v.WithProbes(first, second); slow == 0 || limit == lastProbeLimit {
				return v.WithFoundingByAge(now)
			}
			return v
		})
		g.recheck(g.view.Load().Lacking())
		if known() || timing.Sleep(g.life, g.config.Clock, pause, nil) != nil {
			return
		}
		limit, pause = min(2*limit, lastProbeLimit), min(2*pause, lastProbePause)
	}
}

// probe reads every node on a new connection, so that a refusal to connect is fresh too.
func (g *Group) probe(limit time.Duration) []trust.Probe {
	ctx, cancel := timing.WithTimeout(g.life, g.config.Clock, limit, errNoAnswer)
	defer cancel()
	probes := make([]trust.Probe, len(g.nodes))
	var probing sync.WaitGroup
	for i, n := range g.nodes {
		probing.Go(func() {
			conn, err := n.link.Dial(ctx)
			if err == nil {
				defer conn.Close()
				probes[i].Reading, err = n.read(ctx, conn, nil, false)
			}
			probes[i].Err = err
		})
	}
	probing.Wait()
	return probes
}

func (g *Group) recheck(nodes vote.Set) {
	for i := range nodes.Nodes() {
		g.nodes[i].link.Recheck()
	}
}

// Founded reports whether grants may count.
func (g *Group) Founded() bool { return g.view.Load().Founded }

// AwaitFounding returns nil once grants may count. It gives up at the deadline,
// when ctx ends, or as soon as too many nodes have failed.
func (g *Group) AwaitFounding(ctx context.Context, deadline clock.Instant) *Shortfall {
	began := g.config.Clock.Now()
	g.markActive(g.moment(began))
	limited, cancel := timing.WithTimeout(ctx, g.config.Clock, deadline.Sub(began), errNoAnswer)
	defer cancel()
	settled := g.await(limited, g.foundingSettled)
	if g.Founded() {
		return nil
	}
	now := g.config.Clock.Now()
	shortfall := g.shortfall(func(n *node) error {
		if settled {
			return n.unfit() // The others are not to blame.
		}
		return n.unfounded(now)
	})
	shortfall.Certain = settled || now.Sub(began) > silentAfter
	return shortfall
}

func (g *Group) foundingSettled() bool {
	return g.Founded() || !g.Granting() || g.Majority().Blocks(g.those(func(n *node) bool { return n.unfit() != nil }))
}

// unfit returns why the node cannot store a founding.
func (n *node) unfit() error {
	if err := n.link.Err(); err != nil || n.state() == nil {
		return err
	}
	return n.state().Unwritable()
}

// unfounded returns why the node has no vote in a group that is not founded.
func (n *node) unfounded(now clock.Instant) error {
	cause := cmp.Or(n.unfit(), n.objection(now, n.group.config.MinAge))
	if view := n.group.view.Load(); view.Founding == nil || view.Lacking().Has(n.index) {
		return cmp.Or(cause, errUnfounded)
	}
	return cause
}
