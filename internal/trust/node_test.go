package trust

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
)

const guard = 30 * time.Second

func at(d time.Duration) clock.Instant { return clock.Instant{Mono: time.Unix(0, 0)}.Add(d) }

func TestAYesCountsOnlyFromANodeThatWasOldEnoughWhenTheVoteBegan(t *testing.T) {
	restarted := Node{intactSince: at(0)}
	promoted := Node{intactSince: at(0), Reading: Reading{ConfirmedUntil: new(at(time.Hour))}}
	for name, c := range map[string]struct {
		Node
		start, now, minAge time.Duration
		counts             bool
	}{
		"old enough":                   {restarted, guard, guard, guard, true},
		"old enough only by the reply": {restarted, guard - 1, guard + time.Second, guard, false},
		"a vote that needs no age":     {restarted, -1, 0, 0, true},
		"a founder":                    {Node{intactSince: at(0), unguarded: true}, 0, 0, guard, true},
		"an excluded founder":          {Node{unguarded: true, Excluded: errors.New("evicts")}, 0, 0, 0, false},
		"the old master may count":     {promoted, guard + transport.ConfirmationLife - 1, time.Minute, guard, false},
		"the old master is outwaited":  {promoted, guard + transport.ConfirmationLife, time.Minute, guard, true},
		"unconfirmed by the reply":     {promoted, time.Hour - 1, time.Hour, 0, false},
	} {
		assert.Equal(t, c.counts, c.Counts(at(c.start), at(c.now), c.minAge), name)
		assert.Equal(t, c.counts, c.Objection(at(c.start), at(c.now), c.minAge) == nil, name)
	}
}

func TestAYoungNodeSaysWhenItWillVote(t *testing.T) {
	now := at(1500 * time.Millisecond)
	var young *Guarded
	require.ErrorAs(t, (&Node{intactSince: at(0)}).Objection(now, now, guard), &young)
	assert.Equal(t, time.Unix(30, 0), young.VotesAt)
	assert.ErrorContains(t, young, "votes in 29s")
}

func TestAFailOverCountsAgainstUptime(t *testing.T) {
	for name, c := range map[string]struct {
		replid2, stamped string
		want             time.Duration
	}{
		"never failed over":           {"", "", time.Hour},
		"stamped":                     {"one", "abc:one:", time.Second},
		"not stamped yet":             {"one", "", 0},
		"failed over again":           {"two", "abc:one:", 0},
		"stamped, and since tidied":   {"", "abc:one:", time.Second},
		"stamped by an older process": {"", "old:one:", time.Hour},
	} {
		r := Reading{Info: Info{runID: "abc", uptime: time.Hour, replid2: c.replid2}, Record: store.Record{Identity: c.stamped, Age: time.Second}}
		assert.Equal(t, c.want, strict.history(&r).age, name)
	}
}

func TestAnAnswerFromOtherDataDoesNotCount(t *testing.T) {
	n := Node{Incarnation: "checked", unguarded: true}
	require.NoError(t, n.Judge("checked", at(0), at(0), guard))
	require.ErrorIs(t, n.Judge("other", at(0), at(0), guard), errUnchecked)
}

func TestAPromotedMasterIsNotStampedWhileItIsUnconfirmed(t *testing.T) {
	r := Reading{Info: Info{runID: "abc", replid2: "one"}, ConfirmedUntil: new(at(time.Second))}
	assert.NotEmpty(t, strict.Stamp(&r, at(0)))
	assert.Empty(t, strict.Stamp(&r, at(time.Second)))
}
