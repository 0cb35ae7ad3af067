package trust

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/vote"
)

// Freshness is how old the check of a node may be when a vote starts.
const Freshness = 2 * time.Second

// A View is all that a client has concluded about its nodes. It is immutable: each
// method that learns something returns a new one.
type View struct {
	// Majority is the quorum of the client's own list. Voters adds what other lists ask of a holder.
	Majority, Voters vote.Voters
	// List names this set of nodes in their records.
	List string
	// Nodes is nil for a node that has never been read.
	Nodes []*Node
	// Founding is nil until one is seen or made. After that it only ever loses founders.
	Founding *store.Founding
	// Founded says that a founding has been seen on a quorum. No grant may count
	// before: a later client could otherwise take a restart for a first use.
	Founded bool
	// Excluded have no vote until their set-up changes, and Restoring may lack done marks.
	Excluded, Restoring vote.Set
	// Others are the clients with another list or guard time.
	Others []Other

	policy    Policy
	addresses []string
	notes     []seenNote
	founders  vote.Set
	// No node is stale for a vote that starts before freshUntil, but for those in recheck.
	freshUntil clock.Instant
	recheck    vote.Set
	// Grants from the outwaits count only in votes that start after outwaitUntil.
	outwaits     vote.Set
	outwaitUntil clock.Instant
}

// NewView returns the view of a client that has read none of these nodes.
func NewView(policy Policy, addresses []string) *View {
	majority := vote.Majority(len(addresses))
	return &View{
		Majority: majority, Voters: majority, List: ListID(addresses), Nodes: make([]*Node, len(addresses)),
		Founded: policy.NoGuard, policy: policy, addresses: addresses,
	}
}

// ListID returns the name of a list of nodes in their records.
func ListID(names []string) string {
	digest := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(names)), "\n")))
	return hex.EncodeToString(digest[:12])
}

// With returns the view after a node was read on the connection that its votes come by.
func (v View) With(node int, r Reading) *View {
	next := &Node{Reading: r, Excluded: v.policy.exclusion(r.Info), intactSince: r.At.Add(-r.Record.Age)}
	if errors.Is(next.Excluded, errClusterMode) {
		next.Excluded = fmt.Errorf("%w; name it as redis+cluster://%s, or rediss+cluster:// for TLS", errClusterMode, v.addresses[node])
	}
	if r.loss() == "" {
		next.Incarnation = transport.Incarnation(r.Record.Generation.ID)
	}
	if last := v.Nodes[node]; last != nil {
		next.Checks = last.Checks + 1
		// The first estimate stands, since the age follows steps of the server's wall clock.
		if last.Incarnation == next.Incarnation {
			next.intactSince, next.freshUntil = last.intactSince, last.freshUntil
		}
	}
	if r.Noted {
		next.freshUntil = r.Began.Add(Freshness)
	}
	for other := range (v.those(next.sameServer) &^ vote.Of(node)).Nodes() {
		next.Excluded = fmt.Errorf("is the same server as %s, and counts once; list independent masters", v.addresses[other])
	}
	v.Nodes = slices.Clone(v.Nodes)
	v.Nodes[node] = next
	v.Excluded = v.those(func(n *Node) bool { return n.Excluded != nil })
	v.Founded = v.Founded || v.Majority.Wins(v.those(v.hasFounding))
	v.freshUntil = next.freshUntil
	for _, n := range v.Nodes {
		if n == nil {
			n = new(Node)
		}
		v.freshUntil = timing.Earlier(v.freshUntil, n.freshUntil)
	}
	if !v.policy.NoGuard {
		v.readNotes(node)
	}
	return v.withFounding(v.foundingIn(&r))
}

func (n *Node) sameServer(other *Node) bool {
	// Two slots of a cluster lose their data apart, as they move, and so count even on one server.
	return other.Excluded == nil && n.Tag == other.Tag && (n.RunID != "" && n.RunID == other.RunID || n.RunID == "" && n.Incarnation != "" && n.Incarnation == other.Incarnation)
}

// Stale returns the nodes that must be checked before a vote that began at start can
// rely on what is known of them.
func (v *View) Stale(need Need, start clock.Instant) (stale vote.Set) {
	if need.Evidence() {
		stale = v.recheck
	}
	if !start.Reached(v.freshUntil) {
		return stale
	}
	for i, n := range v.Nodes {
		switch {
		case n == nil:
		case need.Evidence() && start.Reached(n.freshUntil):
		case (n.Excluded != nil || !n.confirmed(start)) && start.Reached(n.Began.Add(Freshness)):
		default:
			continue
		}
		stale |= vote.Of(i)
	}
	return stale
}

// Lacking returns the nodes that are due a copy of the founding.
func (v *View) Lacking() vote.Set {
	return v.those(func(n *Node) bool { return v.Founding != nil && n.Unwritable() == nil && !v.hasFounding(n) })
}

func (v *View) hasFounding(n *Node) bool { return n.Excluded == nil && v.foundingIn(&n.Reading) != nil }

// those returns the nodes that have been read, and pass a test.
func (v *View) those(test func(*Node) bool) (nodes vote.Set) {
	for i, n := range v.Nodes {
		if n != nil && test(n) {
			nodes |= vote.Of(i)
		}
	}
	return nodes
}

// ClockError returns how far the client's wall clock is ahead of the median of the
// nodes', less what the round trip leaves in doubt. It is 0 if no node has been read.
func (v *View) ClockError(now clock.Instant) time.Duration {
	var leads []time.Duration
	for _, n := range v.Nodes {
		if n != nil && n.Record.Now != 0 {
			lead := now.Wall - n.NodeTime(now)
			doubt := v.policy.withDrift(now.Sub(n.At)) - now.Sub(n.At) + n.RoundTrip()/2
			leads = append(leads, lead-max(-doubt, min(lead, doubt)))
		}
	}
	if leads == nil {
		return 0
	}
	slices.Sort(leads)
	return leads[len(leads)/2]
}

// SharingServer returns the other slots of a cluster that are on a node's server.
func (v *View) SharingServer(node int) vote.Set {
	n := v.Nodes[node]
	return v.those(func(other *Node) bool {
		return n != nil && n.RunID != "" && n.RunID == other.RunID && n.Tag != other.Tag
	})
}
