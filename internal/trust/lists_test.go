package trust

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/vote"
)

// beside returns the view, at time 0, of a list whose first nodes show the note of another.
func beside(size, shared, otherSize int, ownNoteAge time.Duration) *View {
	v := NewView(guarding, []string{"a", "b", "c", "d", "e"}[:size])
	for node := range size {
		r := born()
		r.RunID, r.Noted, r.Record.Age = fmt.Sprint(node), true, time.Hour
		r.Record.Generation.RunID = r.RunID
		r.Record.Notes = []store.Note{{List: v.List, Size: size, Guard: guard, Age: ownNoteAge, Life: guard}}
		if node < shared {
			r.Record.Notes = append(r.Record.Notes, store.Note{List: "other", Size: otherSize, Guard: guard, Life: guard})
		}
		v = v.With(node, r)
	}
	return v
}

func TestAVoteBesideAnotherListNeedsSharedNodes(t *testing.T) {
	for name, c := range map[string]struct {
		size, shared, otherSize int
		wins, loses             vote.Set
		waits                   bool
	}{
		"growing from one":   {3, 1, 1, 0b011, 0b110, false},
		"shrinking to one":   {1, 1, 3, 0b1, 0, true},
		"growing from three": {5, 3, 3, 0b01011, 0b11001, false},
		"shrinking to three": {3, 3, 5, 0b011, 0b001, true},
		"replacing a node":   {3, 2, 3, 0b011, 0b101, false},
		"one node in common": {3, 1, 3, 0b101, 0b110, true},
		"another spelling":   {5, 5, 5, 0b11100, 0b00011, false},
	} {
		v := beside(c.size, c.shared, c.otherSize, guard)
		assert.True(t, v.Voters.Wins(c.wins), name)
		assert.False(t, v.Voters.Wins(c.loses), name)
		assert.Equal(t, c.waits, v.Objection(0, grant, at(0), at(0)) != nil, name)
		require.NoError(t, v.Objection(0, Need{Age: time.Second}, at(0), at(0)), "%s: a renewal does not wait", name)
		require.NoError(t, v.Objection(0, grant, at(3*time.Second), at(0)), name)
		require.NoError(t, beside(c.size, c.shared, c.otherSize, 2*guard).Objection(0, grant, at(0), at(0)), name)
	}
}

func TestANoteIsRememberedUntilItWouldHaveExpired(t *testing.T) {
	v := beside(3, 1, 1, 0)
	for after, remembered := range map[time.Duration]bool{guard: true, guard + time.Second: false} {
		flushed := born()
		flushed.At = at(after)
		assert.Equal(t, remembered, !v.With(0, flushed).Voters.Wins(0b110), after)
	}
}

func TestANewListMakesTheOtherNodesStale(t *testing.T) {
	v := beside(3, 0, 0, 0)
	r := v.Nodes[1].Reading
	r.Record.Notes = []store.Note{{List: "other", Size: 3, Guard: guard, Life: guard}}
	require.Zero(t, v.Stale(grant, at(0)))
	assert.Equal(t, vote.Set(0b101), v.With(1, r).Stale(grant, at(0)))
}
