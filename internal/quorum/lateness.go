package quorum

import (
	"slices"
	"time"

	"github.com/goredlock/go-redlock/internal/vote"
)

const (
	// lateSlack keeps a scheduling hiccup from making a nearby node late.
	lateSlack = 5 * time.Millisecond
	// A node that has been late for this long is silent.
	silentAfter = 100 * time.Millisecond
	// roundTripStep is by about how much a node's round trip must change for the group's to be worked out again.
	roundTripStep = 100 * time.Microsecond
)

// RoundTrip returns how long the quickest quorum of the nodes that have a vote usually takes to answer.
func (g *Group) RoundTrip() time.Duration { return time.Duration(g.roundTrip.Load()) }

// patience is how long a node may take before a vote asks the next.
func (g *Group) patience() time.Duration { return g.patienceFor(g.RoundTrip()) }

// patience is how long the node may take before it is late. It goes by the node's own round trips:
// one that is only far away must not pass for silent, since it may have another list's note.
func (n *node) patience() time.Duration {
	return n.group.patienceFor(time.Duration(n.roundTrip.Load()))
}

// patienceFor has a cap that leaves a vote in sequence the time to get past every node that may fail.
func (g *Group) patienceFor(roundTrip time.Duration) time.Duration {
	return min(3*roundTrip+lateSlack, g.mostPatience)
}

func (n *node) markLate(now moment) { n.lateSince.CompareAndSwap(0, int64(now)) }

// answered notes a reply that took this long.
func (n *node) answered(took time.Duration) {
	n.lateSince.Store(0)
	usual := time.Duration(n.roundTrip.Load())
	switch {
	case took < usual/4 && usual > lateSlack: // A slow spell is over.
		took = usual / 2
	case usual != 0:
		// The cap keeps one freeze from making the node's next one go unnoticed.
		took = usual + (min(took, 2*n.patience())-usual)/8
	}
	if n.roundTrip.Store(int64(max(took, 1))); usual == 0 || took/roundTripStep != usual/roundTripStep {
		n.group.noteRoundTrips()
	}
}

func (g *Group) noteRoundTrips() {
	known := make([]int64, 0, vote.MaxNodes)
	for _, n := range g.nodes {
		if roundTrip := n.roundTrip.Load(); roundTrip != 0 && !n.voteless.Load() {
			known = append(known, roundTrip)
		}
	}
	if slices.Sort(known); len(known) > 0 {
		g.roundTrip.Store(known[min(g.Majority().Quorum(), len(known))-1])
	}
}
