package trust

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A founding is the record of a list's first use. Its founders are the generations
// that ran then. They cannot have forgotten a lock, so they need no guard time.

// FirstUseWait is how long a generation must go without a founding before it is taken
// for a first use. A client that holds a lease puts its founding back sooner.
const FirstUseWait = time.Second

// A Probe is a reading of a node on a new connection, or why there is none.
type Probe struct {
	Reading
	Err error
}

// Unknown reports whether the node may be running with a founding that could not be read.
func (p *Probe) Unknown() bool { return p.Err != nil && !transport.NotRunning(p.Err) }

// Wait returns how long until the node's generation may be taken for a first use.
func (p *Probe) Wait() time.Duration {
	if p.Err != nil || p.loss() != "" {
		return 0
	}
	if p.ConfirmedUntil != nil && p.replid2 != "" {
		// A holder may still be on the master before it.
		return FirstUseWait + transport.ConfirmationLife - p.Record.Age
	}
	return FirstUseWait - p.Record.Age
}

// foundingIn returns the list's founding in a node's record, or nil.
func (v *View) foundingIn(r *Reading) *store.Founding {
	if founding := r.Record.Foundings[v.List]; founding.Generations != nil {
		return &founding
	}
	return nil
}

// LooksUnused reports whether a quorum is running, and no node can be hiding a founding.
func (v *View) LooksUnused(probes []Probe) bool {
	var running vote.Set
	for i, probe := range probes {
		if v.foundingIn(&probe.Reading) != nil || probe.Unknown() {
			return false
		}
		if probe.Err == nil && probe.loss() == "" {
			running |= vote.Of(i)
		}
	}
	return v.Majority.Wins(running)
}

// WithProbes returns the view after every node was probed once or, if they then
// looked unused, again after each [Probe.Wait].
//
// The generations that answered first are founders if the second probes find no
// founding either: no grant can have counted before they began. Once is not enough,
// since a node could restart and be read while a founding is being stored on one
// that was read before.
func (v *View) WithProbes(first, second []Probe) *View {
	all := slices.Concat(first, second)
	for _, probe := range all {
		v = v.withFounding(v.foundingIn(&probe.Reading))
	}
	if !v.LooksUnused(first) || !v.LooksUnused(second) {
		return v
	}
	founding := store.Founding{Generations: []string{}}
	for i, probe := range first {
		id := probe.Record.Generation.ID
		if probe.Err != nil || probe.loss() != "" || second[i].Record.Generation.ID != id {
			continue
		}
		if second[i].Wait() > 0 {
			return v
		}
		if !slices.ContainsFunc(all, func(witness Probe) bool { return v.usedBefore(&probe.Reading, witness.Record) }) {
			founding.Generations = append(founding.Generations, id)
		}
		if probe.RunID != "" {
			founding.RunIDs = append(founding.RunIDs, probe.RunID)
		}
	}
	for _, probe := range all {
		for _, other := range probe.Record.Foundings {
			founding.RunIDs = common(founding.RunIDs, other.RunIDs)
		}
	}
	return v.withFounding(&founding)
}

// usedBefore reports whether a record shows a use of the nodes in which this one may have
// forgotten locks. Another list may be these same nodes, spelled otherwise or with one changed.
func (v *View) usedBefore(r *Reading, record store.Record) bool {
	if r.Record.Stamp != "" && !v.trustedByFormat1(r, store.Founding{}) && len(r.Record.Foundings) == 0 {
		return true
	}
	for _, other := range record.Foundings {
		if other.Generations == nil && !v.trustedByFormat1(r, other) ||
			other.Generations != nil && !slices.Contains(other.Generations, r.Record.Generation.ID) {
			return true
		}
	}
	return false
}

// trustedByFormat1 goes by run ids and uptime, which is all that format 1 has.
func (v *View) trustedByFormat1(r *Reading, founding store.Founding) bool {
	oldEnough := v.policy.withDrift(v.policy.Guard)
	if r.ConfirmedUntil != nil {
		oldEnough += transport.ConfirmationLife
	}
	switch stamp := r.Record.Stamp; {
	case r.RunID == "":
		return true
	case r.replid2 != "" && !strings.HasPrefix(stamp, r.RunID+":"+r.replid2+":"):
		return false
	case strings.HasPrefix(stamp, r.RunID+":"):
		return min(r.uptime, r.Record.StampAge) >= oldEnough
	}
	return r.uptime >= oldEnough || slices.Contains(founding.RunIDs, r.RunID)
}

// WithFoundingByAge makes a founding without founders, if a quorum can do without them.
// Any sooner, it would make fresh nodes wait that could yet prove to be founders.
func (v *View) WithFoundingByAge(now clock.Instant) *View {
	var old vote.Set
	for i, n := range v.Nodes {
		if n != nil && v.Objection(i, Need{Age: v.policy.withDrift(v.policy.Guard)}, now, now) == nil {
			old |= vote.Of(i)
		}
	}
	if v.Founding != nil || !v.Majority.Wins(old) {
		return v
	}
	return v.withFounding(&store.Founding{})
}

// withFounding keeps the founders that every founding agrees on. Two can differ when one
// was made after all the nodes were lost, and then the new one is mistaken. seen may be nil.
func (v View) withFounding(seen *store.Founding) *View {
	if v.Founding != nil && seen != nil {
		seen = &store.Founding{Generations: common(v.Founding.Generations, seen.Generations), RunIDs: common(v.Founding.RunIDs, seen.RunIDs)}
	}
	v.Founding = cmp.Or(seen, v.Founding)
	v.founders = v.those(func(n *Node) bool {
		return v.Founding != nil && slices.Contains(v.Founding.Generations, string(n.Incarnation))
	})
	v.Restoring = ^v.founders & v.those(func(n *Node) bool {
		// A node that is alone has nobody to get marks from, but its own may be older than its table.
		g := n.Record.Generation
		return (len(v.Nodes) > 1 || g.Evicting && g.Cause == store.PolicyChanged) && !v.policy.NoGuard && n.Excluded == nil && n.Incarnation != "" && n.Record.Restored[v.List] != string(n.Incarnation)
	})
	return &v
}

func common(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(id string) bool { return !slices.Contains(b, id) })
}
