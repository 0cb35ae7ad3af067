package quorum

import (
	"cmp"
	"context"
	"time"

	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/trust"
)

const healthLimit = time.Second

// Health checks every node now, and waits a second at most, or two at a first use. It reports what each
// said, and why its grant would not count.
func (g *Group) Health(ctx context.Context, report func(node int, said trust.Reading, objection error)) {
	began := g.now()
	for _, n := range g.nodes {
		n.retest.Store(true)
		n.link.Recheck()
	}
	fresh := func(n *node) bool {
		return moment(n.checked.Load()) >= began && !n.retest.Load() && n.disconnected.Load() == nil
	}
	limit := healthLimit
	if !g.Founded() {
		limit += trust.FirstUseWait
	}
	ctx, cancel := timing.WithTimeout(ctx, g.config.Clock, limit, errNoAnswer)
	defer cancel()
	g.await(ctx, func() bool {
		return g.foundingSettled() && g.those(func(n *node) bool { return !fresh(n) && n.link.Err() == nil }) == 0
	})

	now := g.config.Clock.Now()
	for i, n := range g.nodes {
		switch {
		case !fresh(n):
			report(i, trust.Reading{}, cmp.Or(n.link.Err(), errNoAnswer))
		case g.Founded():
			report(i, n.state().Reading, n.objection(now, g.config.MinAge))
		default:
			report(i, n.state().Reading, n.unfounded(now))
		}
	}
}
