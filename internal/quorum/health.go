package quorum

import (
	"cmp"
	"context"
	"time"

	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/trust"
)

const healthLimit = time.Second

// A NodeHealth is a fresh look at one node.
type NodeHealth struct {
	// Reading is zero for a node that did not answer.
	trust.Reading
	// Objection is why the node's grant would not count, or nil.
	Objection error
}

// Health checks every node now, and waits a second at most.
func (g *Group) Health(ctx context.Context) []NodeHealth {
	began := g.now()
	for _, n := range g.nodes {
		n.link.Recheck()
	}
	fresh := func(n *node) bool { return moment(n.checked.Load()) >= began && n.disconnected.Load() == nil }
	ctx, cancel := timing.WithTimeout(ctx, g.config.Clock, healthLimit, errNoAnswer)
	defer cancel()
	g.await(ctx, func() bool {
		return g.foundingSettled() && g.those(func(n *node) bool { return !fresh(n) && n.link.Err() == nil }) == 0
	})

	now, findings := g.config.Clock.Now(), make([]NodeHealth, len(g.nodes))
	for i, n := range g.nodes {
		switch {
		case !fresh(n):
			findings[i].Objection = cmp.Or(n.link.Err(), errNoAnswer)
		case g.Founded():
			findings[i] = NodeHealth{n.state().Reading, n.objection(now, g.config.MinAge)}
		default:
			findings[i] = NodeHealth{n.state().Reading, n.unfounded(now)}
		}
	}
	return findings
}
