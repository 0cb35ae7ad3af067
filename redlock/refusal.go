package redlock

import (
	"time"

	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A refusal is what the nodes that said no suggest doing next.
type refusal struct {
	// partial says that some node granted, or may have, and held that a quorum has one and the same holder.
	partial, held bool
	// free are permits to try at once, or empty.
	free store.Numbers
	// wait is when the first obstacle expires, or negative.
	wait time.Duration
	// otherPermits is the limit of holders who disagree with ours, or 0.
	otherPermits int
}

// readResumeRefusal counts a hand-over as held if too few nodes have it, or one other resumer
// has a quorum. Resumers that have less than that roll back.
func readResumeRefusal(round *quorum.Round) *refusal {
	r, voters := refusal{partial: round.Tally.Yes != 0}, round.Tally.Voters
	resumers := map[string]vote.Set{}
	for node := range round.Tally.No.Nodes() {
		resumers[round.Answer(node).Refusal().Obstacle] |= vote.Of(node)
	}
	for resumer, nodes := range resumers {
		if resumer == "" {
			r.held = r.held || voters.Blocks(nodes)
		} else {
			r.partial, r.held = true, r.held || voters.Wins(nodes)
		}
	}
	return &r
}

func readRefusal(round *quorum.Round, kind store.Kind, weight int) *refusal {
	// In a split, whoever has the first node must stay, even if the noes overtook its yes.
	unheard := round.First & round.Tally.Open() &^ round.Tally.Silent
	r, voters := refusal{partial: round.Tally.Yes|unheard != 0, wait: -1}, round.Tally.Voters
	var full vote.Set
	obstacles := map[string]vote.Set{}
	for node := range round.Tally.No.Nodes() {
		no := round.Answer(node).Refusal()
		if no.Free.Count() == weight && no.Free.Below(kind.Permits()) {
			r.free = no.Free
			continue
		}
		full |= vote.Of(node)
		if no.Wait >= 0 && (r.wait < 0 || no.Wait < r.wait) {
			r.wait = no.Wait
		}
		// Shares of our own kind may be on each node for a different caller.
		if obstacle := store.Kind(no.Obstacle); obstacle != "" && obstacle != kind {
			obstacles[no.Obstacle] |= vote.Of(node)
			r.held = r.held || voters.Wins(obstacles[no.Obstacle])
			if kind.Permits() > 0 {
				r.otherPermits = max(r.otherPermits, obstacle.Permits())
			}
		}
	}
	if voters.Blocks(full) {
		r.free = ""
	}
	return &r
}
