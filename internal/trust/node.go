package trust

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/transport"
)

// A Node is what a client has concluded about one node. It is immutable.
type Node struct {
	Reading
	// Incarnation is the data that this is about.
	Incarnation transport.Incarnation
	// Excluded is why the node has no vote until someone changes its set-up, or nil.
	Excluded error

	history history
	// intactSince is when the data was last lost, at the latest.
	intactSince clock.Instant
	// unguarded nodes vote whatever their age: founders, and those whose uptime is waived.
	unguarded bool
}

var (
	errUnconfirmed = errors.New("a majority of its Sentinels has not confirmed it as the master lately")
	errUnchecked   = errors.New("answered from data that has not been checked")
)

// Guarded is why a node does not vote yet.
type Guarded struct {
	VotesAt time.Time
	wait    time.Duration
}

func (e *Guarded) Error() string {
	return fmt.Sprintf("started or failed over lately, and may have forgotten locks; it votes in %v, at %s",
		(e.wait + time.Second - 1).Truncate(time.Second), e.VotesAt.Format(time.RFC3339))
}

// Judge returns why an answer does not count, or nil if it does. It came now, from
// this incarnation, in a vote that began at start and needs data that has been intact for minAge.
func (n *Node) Judge(from transport.Incarnation, start, now clock.Instant, minAge time.Duration) error {
	if n.Excluded == nil && from != n.Incarnation {
		return errUnchecked
	}
	return n.Objection(start, now, minAge)
}

// Objection is [Node.Judge] for an answer from the incarnation that was checked.
func (n *Node) Objection(start, now clock.Instant, minAge time.Duration) error {
	switch wait := n.wait(start, minAge); {
	case n.Excluded != nil:
		return n.Excluded
	case !n.confirmed(now):
		return errUnconfirmed
	case wait > 0:
		return &Guarded{VotesAt: time.Unix(0, int64(start.Wall+wait)), wait: wait}
	}
	return nil
}

// Counts reports whether [Node.Objection] would be nil.
func (n *Node) Counts(start, now clock.Instant, minAge time.Duration) bool {
	return n.Excluded == nil && n.confirmed(now) && n.wait(start, minAge) <= 0
}

func (n *Node) wait(start clock.Instant, minAge time.Duration) time.Duration {
	if n.unguarded || minAge == 0 {
		return 0
	}
	if n.ConfirmedUntil != nil {
		minAge += transport.ConfirmationLife // The master before it may have counted for that long.
	}
	return minAge - start.Sub(n.intactSince)
}

// Unwritable returns why the node cannot store a founding, or nil.
func (n *Node) Unwritable() error { return cmp.Or(n.Excluded, n.Record.Unstored) }
