// Package vote is Redlock's arithmetic: when a vote is decided, and how long its
// result is good for. It does no I/O.
package vote

// An Outcome is the state of a vote.
type Outcome uint8

// The outcomes.
const (
	// Pending needs more answers.
	Pending Outcome = iota
	// Won has a quorum's yes.
	Won
	// Refused was heard by a quorum, and too many said no.
	Refused
	// NoQuorum was not heard by a quorum.
	NoQuorum
)

// A Tally is the answers so far.
type Tally struct {
	Voters  Voters
	Yes, No Set
	// Failed nodes gave an error, or a yes that does not count.
	Failed Set
	// Silent nodes are unlikely to answer soon.
	Silent Set
}

// Open returns the nodes that may still answer.
func (t Tally) Open() Set { return t.Voters.All() &^ (t.Yes | t.No | t.Failed) }

// Outcome decides the vote. A silent node is waited for if there is no quorum
// without it, but not to break a tie: asking again is quicker.
func (t Tally) Outcome() Outcome {
	wins, heard := t.Voters.Wins, t.Yes|t.No
	switch {
	case wins(t.Yes):
		return Won
	case wins(heard) && !wins(t.Yes|t.Open()&^t.Silent):
		return Refused
	case !wins(heard | t.Open()):
		return NoQuorum
	}
	return Pending
}

// Overdue decides a vote that has run out of time, and so cannot be won.
func (t Tally) Overdue() Outcome {
	if !t.Voters.Wins(t.Yes) && t.Voters.Wins(t.Yes|t.No) {
		return Refused
	}
	return NoQuorum
}
