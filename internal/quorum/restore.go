package quorum

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/trust"
	"github.com/goredlock/go-redlock/internal/vote"
)

const (
	// restorePause is the time between tries at restoring a node.
	restorePause = time.Second
	// copyClaimLife is how long other clients leave the copying to one that may have exited.
	copyClaimLife = 5 * time.Second
)

// restore gives a node that is new, or has lost its data, the fencing counter and the
// done marks of the others. After any failure it is called again.
func (n *node) restore() {
	g, view := n.group, n.group.view.Load()
	sources := g.connected() &^ view.Excluded
	complete := n.hasEveryMarkAmong(sources, view)
	if !view.Nodes[n.index].Evicting() {
		sources &^= vote.Of(n.index) // Otherwise, reading its own marks enters them in its table.
	}

	claim, value := store.CopyClaim(g.config.Prefix), rand.Text()
	if taken, _ := n.do(claim.Take(value, copyClaimLife, store.Last)); !taken.Yes {
		n.link.Recheck() // Whoever has it may be done by now.
		return
	}
	defer g.Post(vote.Of(n.index), claim.Release(value, "", 0))
	for i := range sources.Nodes() {
		err := n.copyCounter(g.nodes[i], claim)
		if err == nil && complete {
			// A scan does not notice that a slot is moving away. A second read of the counter does.
			err = cmp.Or(n.copyMarks(g.nodes[i]), n.copyCounter(g.nodes[i], claim))
		}
		if err != nil {
			return
		}
	}
	if complete {
		n.link.Do(g.life, store.SetRestored(g.config.Prefix, view.List, string(view.Nodes[n.index].Incarnation)))
		n.link.Recheck()
	}
}

func (g *Group) connected() vote.Set {
	return g.those(func(n *node) bool { return n.disconnected.Load() == nil })
}

// hasEveryMarkAmong reports whether these nodes have every mark that the node can hope
// for. Each mark was on a quorum, and a node that is silent or stopped may be the only one left with it.
func (n *node) hasEveryMarkAmong(sources vote.Set, view *trust.View) bool {
	g := n.group
	unread := view.Majority.All() &^ sources &^ view.Excluded
	if unread == 0 || view.Majority.Wins(sources&^view.Restoring) {
		return true
	}
	// A quorum that is new, or has lost its data at once, waits for the rest only until it votes.
	failing := g.those(func(other *node) bool { return other.link.Err() != nil })
	guarded := view.Waits(n.index, trust.Need{Age: g.config.Guard}, g.config.Clock.Now())
	return view.Majority.Wins(sources&view.Restoring) && unread&^failing == 0 && !guarded
}

// AwaitMarks waits a while for copying that a vote on done marks would fail without.
func (g *Group) AwaitMarks(ctx context.Context) {
	ready := func() bool {
		view := g.view.Load()
		return view.Restoring == 0 || view.Voters.Wins(g.connected()&^view.Excluded&^view.Restoring)
	}
	if !ready() {
		ctx, cancel := timing.WithTimeout(ctx, g.config.Clock, 2*copyClaimLife, errNoAnswer)
		defer cancel()
		g.await(ctx, ready)
	}
}

func (n *node) do(question store.Question) (store.Answer, error) {
	return question.Read(n.link.Do(n.group.life, &question.Command))
}

func (n *node) copyCounter(from *node, claim store.Claim) error {
	prefix := n.group.config.Prefix
	counter, err := from.do(claim.Fence(prefix, "", 0))
	if err == nil {
		_, err = n.do(claim.Fence(prefix, "", counter.Number()))
	}
	return err
}

func (n *node) copyMarks(from *node) error {
	for keys, err := range n.group.Scan(n.group.life, from.index, n.group.config.Prefix, store.DoneSuffix) {
		if err == nil {
			err = n.copyPage(from, keys)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyPage copies marks with the life that they have left.
func (n *node) copyPage(from *node, keys []string) error {
	var reads, writes []*transport.Command
	for _, key := range keys {
		reads = append(reads, new(store.RaiseMark(key, 0, 0).Command), store.Life(key))
	}
	replies := from.link.DoAll(n.group.life, reads...)
	for i, key := range keys {
		mark, life := replies[2*i], replies[2*i+1]
		if !mark.Answered() || transport.Passing(mark.Err) || life.Err != nil {
			return cmp.Or(mark.Err, life.Err)
		}
		// A key with a foreign value is no mark, and must not hold up the rest.
		start, _ := mark.Value.(int64)
		if left, _ := life.Value.(int64); start > 0 && left > 0 {
			writes = append(writes, new(store.RaiseMark(key, start, time.Duration(left)*time.Millisecond).Command))
		}
	}
	for _, reply := range n.link.DoAll(n.group.life, writes...) {
		if reply.Err != nil {
			return reply.Err
		}
	}
	return nil
}
