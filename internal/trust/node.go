package trust

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
)

// A Node is what a client has concluded about one node. It is immutable.
type Node struct {
	Reading
	// Checks counts the readings so far.
	Checks uint32
	// Incarnation is the generation that describes the node's data, or empty if none does.
	Incarnation transport.Incarnation
	// Excluded is why the node has no vote until someone changes its set-up, or nil.
	Excluded error

	// intactSince is when the data was last lost, at the latest.
	intactSince clock.Instant
	// freshUntil is when the last check that offered the client's note gets too old to vote on.
	freshUntil clock.Instant
	// noteAge is how long that note had been on the node.
	noteAge time.Duration
}

// A Need is what a vote asks of a node for its answer to count. The zero Need asks only for a master.
type Need struct {
	// Age is how long the node's data must have been intact.
	Age time.Duration
	// Grant is set if the vote makes a new holder.
	Grant bool
	// Marks is set if the node must have every done mark.
	Marks bool
}

// Evidence reports whether answers must say which incarnation they came from.
func (n Need) Evidence() bool { return n != Need{} }

// ErrUnverified is an answer that did not come with the incarnation that was checked.
var ErrUnverified = errors.New("may have lost its data during the vote")

// ErrRestoring is an answer about done marks from a node that may lack some.
var ErrRestoring = errors.New("may lack done marks; they are copied to it once all the other nodes, or a quorum, can be read: bring back or replace those that are down")

var (
	errUnconfirmed = errors.New("a majority of its Sentinels, or of its cluster's masters, has not confirmed it as the master lately")
	errContested   = errors.New("is a new master that too few of the cluster's other masters name")
	errUnrecorded  = errors.New("has lost its data, and that is not recorded yet")
)

// Guarded is why a node does not vote yet.
type Guarded struct {
	VotesAt time.Time
	Wait    time.Duration
	why     string
}

func (e *Guarded) Error() string {
	return fmt.Sprintf("%s; it votes in %v, at %s", e.why, (e.Wait + time.Second - 1).Truncate(time.Second), e.VotesAt.Format(time.RFC3339))
}

func guarded(start clock.Instant, wait time.Duration, why string) error {
	return &Guarded{VotesAt: time.Unix(0, int64(start.Wall+wait)), Wait: wait, why: why}
}

// Judge returns why a node's answer does not count, or nil if it does. It came now,
// from this incarnation, in a vote that began at start.
func (v *View) Judge(node int, from transport.Incarnation, need Need, start, now clock.Instant) error {
	if n := v.Nodes[node]; need.Evidence() && n.Excluded == nil && n.Incarnation != "" && from != n.Incarnation {
		return ErrUnverified
	}
	return v.Objection(node, need, start, now)
}

// Objection is [View.Judge] for an answer from the incarnation that was checked.
func (v *View) Objection(node int, need Need, start, now clock.Instant) error {
	switch n := v.Nodes[node]; {
	case n.Excluded != nil:
		return n.Excluded
	case !n.confirmed(now) && n.Unconfirmed != nil:
		return fmt.Errorf("%w: %w", errUnconfirmed, n.Unconfirmed)
	case !n.confirmed(now):
		return errUnconfirmed
	// A grant that it could not renew or release must not count. A passing error shows in the grant itself.
	case need.Grant && n.Cycle != nil && !transport.Passing(n.Cycle):
		return n.Cycle
	case !need.Evidence():
		return nil
	case n.Incarnation == "" && n.Contested:
		return errContested
	case n.Incarnation == "":
		return cmp.Or(n.Record.Unstored, errUnrecorded)
	case need.Marks && v.Restoring.Has(node):
		return ErrRestoring
	}
	forData, forList := v.waits(node, need, start)
	switch {
	case forList > max(0, forData):
		return guarded(start, forList, "is also used by clients with another node list, whose locks must end first"+
			" (unrelated programs should each have a prefix of their own)")
	case forData > 0:
		return guarded(start, forData, v.Nodes[node].lossText())
	}
	return nil
}

// Waits reports whether a node is held back from a vote only for a time.
func (v *View) Waits(node int, need Need, start clock.Instant) bool {
	forData, forList := v.waits(node, need, start)
	return max(forData, forList) > 0
}

// waits returns how long after start the node's data is old enough, and other lists' leases are over.
func (v *View) waits(node int, need Need, start clock.Instant) (forData, forList time.Duration) {
	n := v.Nodes[node]
	if need.Age > 0 && !v.founders.Has(node) {
		if forData = need.Age - start.Sub(n.intactSince); n.ConfirmedUntil != nil {
			forData += transport.ConfirmationLife // The master before it may have counted for that long.
		}
	}
	if need.Grant && v.outwaits.Has(node) {
		forList = v.outwaitUntil.Sub(start)
	}
	return forData, forList
}

func (n *Node) lossText() string {
	const advice = "; under an allkeys-* policy that can keep happening, so set a volatile-* policy"
	switch cause := n.Record.Generation.Cause; {
	case cause == store.Restarted:
		return "restarted or was replaced lately, and may have forgotten locks"
	case cause == store.FailedOver:
		return "failed over lately, and may have forgotten locks"
	case cause == store.PolicyChanged:
		return "has a new eviction policy, and may have evicted locks"
	case cause == store.TableEvicted:
		return "evicted the library's own keys lately" + advice
	case n.evictsAnyKey:
		return "started empty, was flushed, or evicted the library's own keys lately" + advice
	}
	return "is new to this list, started empty or was flushed lately, and may have forgotten locks"
}

// Unwritable returns why the node cannot store a founding, or nil.
func (n *Node) Unwritable() error { return cmp.Or(n.Excluded, n.Record.Unstored) }
