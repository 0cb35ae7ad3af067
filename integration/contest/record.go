// Package contest has clients compete for locks, and judges the record of who
// held what. Times are the host's wall clock, so that several processes' records merge.
package contest

import (
	"cmp"
	"slices"
	"time"
)

// A Turn is a time during which someone's lock was surely valid.
type Turn struct {
	Role, Name string
	From, To   time.Time
	// Seats is how many holders, with this one, its lock allows at once.
	Seats int
	// Token is its fencing token, if it has one.
	Token int64
	// Deed, if set, names something that must be done only once.
	Deed string
	// Lost says that the lock was gone before its holder had finished.
	Lost bool
}

// A Record is turns, in any order.
type Record []Turn

// A Verdict counts what happened in a record.
type Verdict struct {
	Grants, Losses int
	// Overlaps are turns that began when there was no room for them.
	Overlaps int
	// StaleTokens are those no greater than an earlier holder's.
	StaleTokens int
	// Repeats are deeds that had been done before.
	Repeats int
}

// Of returns the turns of some roles.
func (r Record) Of(roles ...string) Record {
	return slices.DeleteFunc(slices.Clone(r), func(t Turn) bool { return !slices.Contains(roles, t.Role) })
}

func (r Record) inOrder() Record {
	return slices.SortedFunc(slices.Values(r), func(a, b Turn) int { return a.From.Compare(b.From) })
}

// Judge returns the record's verdict.
func (r Record) Judge() Verdict {
	verdict := Verdict{Grants: len(r)}
	holders, tokens, done := map[string]Record{}, map[string]int64{}, map[string]bool{}
	for _, turn := range r.inOrder() {
		inside := append(slices.DeleteFunc(holders[turn.Name], func(t Turn) bool { return !t.To.After(turn.From) }), turn)
		if len(inside) > slices.MinFunc(inside, func(a, b Turn) int { return cmp.Compare(a.Seats, b.Seats) }).Seats {
			verdict.Overlaps++
		}
		if turn.Token != 0 && turn.Token <= tokens[turn.Name] {
			verdict.StaleTokens++
		}
		if turn.Deed != "" && done[turn.Deed] {
			verdict.Repeats++
		}
		if turn.Lost {
			verdict.Losses++
		}
		holders[turn.Name], tokens[turn.Name], done[turn.Deed] = inside, max(tokens[turn.Name], turn.Token), true
	}
	return verdict
}

// LongestPause is the longest time without a holder that ended between from and to.
func (r Record) LongestPause(from, to time.Time) (longest time.Duration) {
	var free time.Time
	for i, turn := range r.inOrder() {
		if i > 0 && turn.From.After(from) && !turn.From.After(to) {
			longest = max(longest, turn.From.Sub(free))
		}
		if turn.To.After(free) {
			free = turn.To
		}
	}
	return longest
}
