package trust

import (
	"cmp"
	"slices"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A founding is the record of a list's first use. Its founders are the servers
// that ran then. They cannot have forgotten a lock, so they need no guard time.

// A Probe is a reading of a node on a new connection, or why there is none.
type Probe struct {
	Reading
	Err error
}

// Unknown reports whether the node may be running with a founding that could not be read.
func (p *Probe) Unknown() bool { return p.Err != nil && !transport.NotRunning(p.Err) }

// LooksUnused reports whether a quorum is running, and no node can be hiding a founding.
func (v *View) LooksUnused(probes []Probe) bool {
	var running vote.Set
	for i, probe := range probes {
		if _, founded := probe.Record.Foundings[v.List]; founded || probe.Unknown() {
			return false
		}
		if probe.Err == nil {
			running |= vote.Of(i)
		}
	}
	return v.Voters.Wins(running)
}

// WithProbes returns the view after every node was probed once or, if they then
// looked unused, twice.
//
// The servers that answered first are founders if the second probes, begun after
// that, find no founding either: no grant can have counted before they started.
// Once is not enough, since a node could restart and be read while a founding is
// being stored on one that was read before.
func (v *View) WithProbes(first, second []Probe) *View {
	all := slices.Concat(first, second)
	for _, probe := range all {
		if founding, ok := probe.Record.Foundings[v.List]; ok {
			v = v.withFounding(&founding)
		}
	}
	if !v.LooksUnused(first) || !v.LooksUnused(second) {
		return v
	}
	var founding store.Founding
	for _, probe := range first {
		if probe.runID != "" {
			founding.Founders = append(founding.Founders, probe.runID)
		}
	}
	// Another list may be these same nodes, spelled otherwise or with one changed.
	// A server that is new to it may then have forgotten its locks.
	for _, probe := range all {
		for _, other := range probe.Record.Foundings {
			founding = common(founding, other)
		}
	}
	return v.withFounding(&founding)
}

// WithFoundingByAge makes a founding without founders, if a quorum can do without them.
// Any sooner, it would make fresh nodes wait that could yet prove to be founders.
func (v *View) WithFoundingByAge(now clock.Instant, minAge time.Duration) *View {
	if v.Founding != nil || !v.Voters.Wins(v.those(func(n *Node) bool { return n.Counts(now, now, minAge) })) {
		return v
	}
	return v.withFounding(&store.Founding{})
}

// withFounding keeps the founders that every founding agrees on. Two can differ when one
// was made after all the nodes were lost, and then the new one is mistaken. seen may be nil.
func (v View) withFounding(seen *store.Founding) *View {
	if v.Founding != nil && seen != nil {
		seen = new(common(*v.Founding, *seen))
	}
	v.Founding, v.Nodes = cmp.Or(seen, v.Founding), slices.Clone(v.Nodes)
	for i := range v.those(func(*Node) bool { return true }).Nodes() {
		n := *v.Nodes[i]
		n.unguarded = n.runID == "" || n.history.identity == "" && v.Founding != nil && slices.Contains(v.Founding.Founders, n.runID)
		v.Nodes[i] = &n
	}
	return &v
}

func common(a, b store.Founding) store.Founding {
	return store.Founding{Founders: slices.DeleteFunc(slices.Clone(a.Founders), func(id string) bool {
		return !slices.Contains(b.Founders, id)
	})}
}
