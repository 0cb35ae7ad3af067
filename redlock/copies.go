package redlock

import (
	"context"
	"slices"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/holding"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/vote"
)

// copyBatch is how many copies go to a node before it must catch up.
const copyBatch = 512

var ping = &transport.Command{Name: "PING"}

// putCopies puts the value on these nodes, where the key is free, for what is left
// of its TTL. The hold is locked.
func (h *hold) putCopies(nodes vote.Set, now clock.Instant) {
	if nodes == 0 {
		return
	}
	group := h.client.group
	life := h.state.Until().Sub(now) + h.settings.ttl - h.settings.terms.Validity
	nodes &^= group.View().Excluded
	h.dropDetached(nodes)
	h.grant.Touched |= group.Post(nodes, h.claim.Take(h.grant.Value, max(life, h.minHoldLeft(now), time.Millisecond), store.First))
}

// nodeForgot tells every hold of a node that may have lost its data.
func (c *Client) nodeForgot(node int) {
	holds := c.holds.all()
	if len(holds) == 0 {
		return
	}
	c.workers.Go(func() {
		for batch := range slices.Chunk(holds, copyBatch) {
			for _, h := range batch {
				_ = h.on(func(clock.Instant) holding.Action { return h.state.Forgot(node) })
			}
			if !c.group.Link(node).Do(context.Background(), ping).Answered() {
				return // The next connection starts again.
			}
		}
	})
}
