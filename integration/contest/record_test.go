package contest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/goredlock/go-redlock/integration/contest"
)

func turn(name string, from, to int64, seats int) contest.Turn {
	return contest.Turn{Name: name, From: time.Unix(from, 0), To: time.Unix(to, 0), Seats: seats}
}

func TestAnOverlapIsATurnWithoutRoom(t *testing.T) {
	for name, c := range map[string]struct {
		record contest.Record
		want   int
	}{
		"in turn":            {contest.Record{turn("a", 2, 3, 1), turn("a", 1, 2, 1)}, 0},
		"two names":          {contest.Record{turn("a", 1, 3, 1), turn("b", 2, 4, 1)}, 0},
		"two holders":        {contest.Record{turn("a", 1, 9, 1), turn("a", 2, 3, 1), turn("a", 4, 5, 1)}, 2},
		"reader with writer": {contest.Record{turn("a", 1, 3, 1), turn("a", 2, 4, 99)}, 1},
		"a third permit":     {contest.Record{turn("a", 1, 9, 2), turn("a", 2, 9, 2), turn("a", 3, 9, 2)}, 1},
	} {
		assert.Equal(t, c.want, c.record.Judge().Overlaps, name)
	}
}

func TestAVerdictCountsStaleTokensRepeatsAndLosses(t *testing.T) {
	first, second := turn("a", 1, 2, 1), turn("a", 7, 8, 1)
	first.Token, first.Deed = 5, "report"
	second.Token, second.Deed, second.Lost = 5, "report", true
	record := contest.Record{first, second}
	assert.Equal(t, contest.Verdict{Grants: 2, Losses: 1, StaleTokens: 1, Repeats: 1}, record.Judge())
	assert.Equal(t, 5*time.Second, record.LongestPause(first.From, second.To))
}
