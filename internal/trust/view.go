package trust

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A View is all that a client has concluded about its nodes. It is immutable: each
// method that learns something returns a new one.
type View struct {
	Voters vote.Voters
	// List names this set of nodes in their records.
	List string
	// Nodes is nil for a node that has never been read.
	Nodes []*Node
	// Founding is nil until one is seen or made. After that it only ever loses founders.
	Founding *store.Founding
	// Founded says that a founding has been seen on a quorum. No grant may count
	// before: a later client could otherwise take a restart for a first use.
	Founded bool

	policy    Policy
	addresses []string
}

// NewView returns the view of a client that has read none of these nodes.
func NewView(policy Policy, addresses []string) *View {
	digest := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(addresses)), "\n")))
	return &View{
		Voters: vote.Majority(len(addresses)), List: hex.EncodeToString(digest[:12]), Nodes: make([]*Node, len(addresses)),
		policy: policy, addresses: addresses,
	}
}

// With returns the view after a node was read on the connection that its votes come by.
func (v View) With(node int, r Reading) *View {
	next := &Node{Reading: r, history: v.policy.history(&r), Excluded: v.policy.exclusion(r.Info)}
	next.Incarnation = transport.Incarnation(r.runID + "/" + next.history.identity)
	next.intactSince = r.At.Add(-next.history.age)
	// The first estimate stands, since uptime follows steps of the server's wall clock.
	if last := v.Nodes[node]; last != nil && last.Incarnation == next.Incarnation && last.history.dated && next.history.dated {
		next.intactSince = last.intactSince
	}
	for other := range v.those(func(n *Node) bool { return n.Excluded == nil && r.runID != "" && n.runID == r.runID }).Nodes() {
		if other != node {
			next.Excluded = fmt.Errorf("is the same server as %s, and counts once; list independent masters", v.addresses[other])
		}
	}
	v.Nodes = slices.Clone(v.Nodes)
	v.Nodes[node] = next
	v.Founded = v.Founded || v.Voters.Wins(v.those(v.hasFounding))
	if founding, ok := r.Record.Foundings[v.List]; ok {
		return v.withFounding(&founding)
	}
	return v.withFounding(nil)
}

// Excluded returns the nodes that have no vote until their set-up changes.
func (v *View) Excluded() vote.Set { return v.those(func(n *Node) bool { return n.Excluded != nil }) }

// Lacking returns the nodes that are due a copy of the founding.
func (v *View) Lacking() vote.Set {
	return v.those(func(n *Node) bool { return v.Founding != nil && n.Unwritable() == nil && !v.hasFounding(n) })
}

func (v *View) hasFounding(n *Node) bool {
	_, ok := n.Record.Foundings[v.List]
	return ok && n.Excluded == nil
}

// those returns the nodes that have been read, and pass a test.
func (v *View) those(test func(*Node) bool) (nodes vote.Set) {
	for i, n := range v.Nodes {
		if n != nil && test(n) {
			nodes |= vote.Of(i)
		}
	}
	return nodes
}
