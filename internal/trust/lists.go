package trust

import (
	"slices"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/vote"
)

// Clients with different node lists need not have overlapping quorums. So each leaves
// a note on its nodes before it votes, and reads the others'. On a node that two lists
// share, one of them at least sees the other, and then votes so as to meet it.

// An Other is a group of clients with another list, or another guard time.
type Other struct {
	List  string
	Size  int
	Guard time.Duration
	// Shared are the client's nodes that have shown its note.
	Shared vote.Set
}

// A seenNote is remembered until it would have expired, even if its node fails or loses it.
type seenNote struct {
	Other
	until clock.Instant
}

// Note returns the client's own note. It outlives any lease that is won while it is fresh.
func (v *View) Note() *store.Note {
	guard := v.policy.Guard
	return &store.Note{List: v.List, Size: len(v.Nodes), Guard: guard, Life: v.policy.withDrift(guard + Freshness)}
}

// readNotes takes in the notes of a node that has just been read, and works out what they ask of a vote.
func (v *View) readNotes(node int) {
	n, before := v.Nodes[node], v.Others
	v.notes = slices.DeleteFunc(slices.Clone(v.notes), func(seen seenNote) bool { return n.At.Sub(seen.until) > 0 })
	for _, note := range n.Record.Notes {
		if note.List == v.List {
			n.noteAge = max(n.noteAge, note.Age)
		}
		if note.List == v.List && note.Guard == v.policy.Guard {
			continue
		}
		other := Other{List: note.List, Size: note.Size, Guard: note.Guard, Shared: vote.Of(node)}
		v.notes = slices.DeleteFunc(v.notes, func(seen seenNote) bool { return seen.Other == other })
		v.notes = append(v.notes, seenNote{other, n.At.Add(v.policy.withDrift(note.Life))})
	}

	v.Others, v.recheck = nil, v.recheck&^vote.Of(node)
	for _, seen := range v.notes {
		if i := slices.IndexFunc(v.Others, seen.Same); i >= 0 {
			v.Others[i].Shared |= seen.Shared
		} else {
			v.Others = append(v.Others, seen.Other)
		}
	}
	v.Voters, v.outwaits, v.outwaitUntil = v.Majority, 0, n.At
	for _, other := range v.Others {
		if other.List == v.List {
			continue
		}
		if !slices.ContainsFunc(before, other.Same) {
			v.recheck = v.Majority.All() &^ other.Shared // They may have got the note since they were read.
		}
		var meets bool
		if v.Voters, meets = v.Voters.Joint(other.Shared, other.Size); !meets {
			v.outwait(other)
		}
	}
}

// Same reports whether two notes are of the same group of clients.
func (o Other) Same(other Other) bool { return o.List == other.List && o.Guard == other.Guard }

// outwait holds grants back until the other list's leases are all from votes that saw our note.
func (v *View) outwait(other Other) {
	v.outwaits |= other.Shared
	wait := v.policy.withDrift(max(v.policy.Guard, other.Guard) + Freshness)
	for node := range other.Shared.Nodes() {
		n := v.Nodes[node]
		if until := n.At.Add(wait - n.noteAge); n.noteAge < wait && until.Sub(v.outwaitUntil) > 0 {
			v.outwaitUntil = until
		}
	}
}
