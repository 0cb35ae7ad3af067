package quorum

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"
	"slices"
	"time"

	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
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
	others := view.Majority.All() &^ vote.Of(n.index)
	sources := others & g.those(func(other *node) bool { return other.disconnected.Load() == nil }) &^ view.Excluded
	// Each mark was on a quorum. A node that is silent may be the only one left with it.
	unread := others &^ sources &^ view.Excluded &^ g.those(func(other *node) bool { return transport.NotRunning(other.link.Err()) })
	complete := unread == 0 || view.Majority.Wins(sources&^view.Restoring)

	claim, value := store.CopyClaim(g.config.Prefix), rand.Text()
	if taken, _ := n.do(claim.Take(value, copyClaimLife, store.Last)); !taken.Yes {
		n.link.Recheck() // Whoever has it may be done by now.
		return
	}
	defer g.Post(vote.Of(n.index), claim.Release(value, "", 0))
	for i := range sources.Nodes() {
		err := n.copyCounter(g.nodes[i], claim)
		if err == nil && complete {
			err = n.copyMarks(g.nodes[i], view.Nodes[i].Evicting())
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

func (n *node) copyMarks(from *node, evicting bool) error {
	for _, inTable := range slices.Compact([]bool{false, evicting}) {
		scan := func(cursor string) *transport.Command { return store.ScanMarks(n.group.config.Prefix, cursor, inTable) }
		for page, err := range n.group.Scan(n.group.life, from.index, scan) {
			if err == nil {
				err = n.copyPage(from, slices.DeleteFunc(page, func(text string) bool { return !store.IsMark(text) }))
			}
			if err != nil {
				return err
			}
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
		if !mark.Answered() || !life.Answered() {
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

// Scan yields the pages of a scan of one node, and stops after an error.
func (g *Group) Scan(ctx context.Context, node int, command func(cursor string) *transport.Command) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		for cursor := "0"; ; {
			page, next, err := store.ReadPage(g.nodes[node].link.Do(ctx, command(cursor)))
			if cursor = next; !yield(page, err) || err != nil || cursor == "0" {
				return
			}
		}
	}
}
