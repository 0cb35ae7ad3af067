package trust

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/vote"
)

const guard = 10 * time.Second

var (
	guarding = Policy{Guard: guard}
	grant    = Need{Age: guard, Grant: true}
)

func at(d time.Duration) clock.Instant { return clock.Instant{Mono: time.Unix(0, 0)}.Add(d) }

// born returns a reading, at time 0, of a node whose generation has just begun.
func born() Reading {
	return Reading{RunID: "run", Record: store.Record{Generation: store.Generation{ID: "first", RunID: "run"}}, Began: at(0), At: at(0)}
}

func viewOf(r Reading) *View { return NewView(guarding, []string{"a"}).With(0, r) }

func TestAYesCountsOnlyFromANodeThatWasOldEnoughWhenTheVoteBegan(t *testing.T) {
	restarted, promoted, founder, replica := born(), born(), born(), born()
	promoted.ConfirmedUntil = new(at(time.Hour))
	founder.Record.Foundings = map[string]store.Founding{viewOf(founder).List: {Generations: []string{"first"}}}
	replica.Record, replica.Role = founder.Record, "replica"
	for name, c := range map[string]struct {
		Reading
		start, now time.Duration
		need       Need
		counts     bool
	}{
		"old enough":                   {restarted, guard, guard, grant, true},
		"old enough only by the reply": {restarted, guard - 1, guard + time.Second, grant, false},
		"a vote that needs no age":     {restarted, -1, 0, Need{}, true},
		"a founder":                    {founder, 0, 0, grant, true},
		"an excluded founder":          {replica, 0, 0, Need{}, false},
		"the old master may count":     {promoted, guard + transport.ConfirmationLife - 1, time.Minute, grant, false},
		"the old master is outwaited":  {promoted, guard + transport.ConfirmationLife, time.Minute, grant, true},
		"unconfirmed by the reply":     {promoted, time.Hour - 1, time.Hour, Need{}, false},
	} {
		assert.Equal(t, c.counts, viewOf(c.Reading).Judge(0, "first", c.need, at(c.start), at(c.now)) == nil, name)
	}
}

func TestAYoungNodeSaysWhenItWillVote(t *testing.T) {
	now := at(1500 * time.Millisecond)
	var young *Guarded
	require.ErrorAs(t, viewOf(born()).Objection(0, grant, now, now), &young)
	assert.Equal(t, time.Unix(10, 0), young.VotesAt)
	assert.ErrorContains(t, young, "votes in 9s")
}

func TestAnAnswerWithoutTheCheckedIncarnationDoesNotCount(t *testing.T) {
	for _, from := range []transport.Incarnation{"", "other"} {
		require.ErrorIs(t, viewOf(born()).Judge(0, from, grant, at(guard), at(guard)), ErrUnverified)
	}
	unrecorded := born()
	unrecorded.RunID = "next"
	require.ErrorIs(t, viewOf(unrecorded).Judge(0, "", grant, at(guard), at(guard)), errUnrecorded)
}

func TestEachLossOfDataStartsAGeneration(t *testing.T) {
	evicting := func(r *Reading) { r.MayEvict, r.Record.Generation.Evicting = true, true }
	for name, c := range map[string]struct {
		change func(*Reading)
		want   store.Cause
	}{
		"nothing":                  {func(*Reading) {}, ""},
		"a flush":                  {func(r *Reading) { r.Record = store.Record{} }, store.NoRecord},
		"a restart from disk":      {func(r *Reading) { r.RunID = "next" }, store.Restarted},
		"a promotion":              {func(r *Reading) { r.replid2 = "one" }, store.FailedOver},
		"another promotion":        {func(r *Reading) { r.replid2, r.Record.Generation.Replid2 = "two", "one" }, store.FailedOver},
		"a replid2 that is tidied": {func(r *Reading) { r.Record.Generation.Replid2 = "one" }, ""},
		"eviction turned on":       {func(r *Reading) { r.MayEvict = true }, store.PolicyChanged},
		"eviction turned off":      {func(r *Reading) { r.Record.Generation.Evicting = true }, store.PolicyChanged},
		"an evicted table":         {evicting, store.TableEvicted},
		"a table that is there":    {func(r *Reading) { evicting(r); r.Record.TableID = "first" }, ""},
		"a contested successor":    {func(r *Reading) { r.replid2, r.Contested = "one", true }, ""},
		"a replica":                {func(r *Reading) { r.RunID, r.Role = "next", "replica" }, ""},
		"an unconfirmed successor": {func(r *Reading) { r.replid2, r.ConfirmedUntil = "one", new(at(0)) }, ""},
	} {
		r := born()
		c.change(&r)
		next, due := guarding.NextGeneration(&r)
		assert.Equal(t, c.want != "", due, name)
		assert.Equal(t, c.want, next.Cause, name)
	}
}

func TestAVoteNeedsACheckWithTheNoteFromTheLastTwoSeconds(t *testing.T) {
	noted := born()
	noted.Noted = true
	assert.Equal(t, vote.Of(0), viewOf(born()).Stale(grant, at(0)))
	assert.Zero(t, viewOf(noted).Stale(grant, at(Freshness-1)))
	assert.Equal(t, vote.Of(0), viewOf(noted).Stale(grant, at(Freshness)))
	assert.Zero(t, viewOf(noted).Stale(Need{}, at(time.Hour)))
}
