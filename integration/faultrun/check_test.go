package faultrun

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

func held(mode redlock.Mode, from, to Instant, names ...string) Tenure {
	return Tenure{ID: fmt.Sprintf("lease(%d-%d)", from, to), Names: names, Mode: mode, Permits: 2, From: from, To: to}
}

func writer(from, to Instant) Tenure { return held(redlock.Exclusive, from, to, "a") }

func reader(from, to Instant) Tenure { return held(redlock.Read, from, to, "a") }

func oneOfTwo(from, to Instant) Tenure { return held(redlock.Permit, from, to, "a") }

func fenced(t Tenure, token int64) Tenure {
	t.Token = token
	return t
}

func resuming(t Tenure, giver string) Tenure {
	t.Resumed = giver
	return t
}

func inTurn(count Instant, tenure func(from, to Instant) Tenure) (history []Tenure) {
	for i := range count {
		history = append(history, tenure(100+10*i, 105+10*i))
	}
	return history
}

func TestCheckAcceptsLegalHistories(t *testing.T) {
	for name, history := range map[string][]Tenure{
		"writers in turn":                {writer(3, 4), writer(1, 2)},
		"one leaves as the next enters":  {writer(1, 2), writer(2, 3)},
		"writers of other names":         {writer(1, 4), held(redlock.Exclusive, 2, 3, "b", "c")},
		"readers together":               {reader(1, 4), reader(2, 5), reader(3, 6), writer(7, 8)},
		"as many holders as permits":     {oneOfTwo(1, 9), oneOfTwo(2, 3), oneOfTwo(4, 5)},
		"rising tokens, and none":        {fenced(writer(1, 2), 5), writer(3, 4), fenced(writer(5, 6), 6)},
		"one resumer for each hand-over": {resuming(writer(1, 2), "x"), resuming(writer(3, 4), "y")},
		"a grant seen after its end":     {writer(5, 2), writer(3, 6)},
		"the size of a long run":         inTurn(50_000, func(from, to Instant) Tenure { return fenced(writer(from, to), int64(from)) }),
	} {
		t.Run(name, func(t *testing.T) { assert.NoError(t, Check(history, time.Minute)) })
	}
}

func TestCheckRejectsIllegalHistories(t *testing.T) {
	const many, end = 3 * windowSize, 1_000_000
	for name, history := range map[string][]Tenure{
		"two writers":                   {writer(1, 3), writer(2, 4)},
		"a writer within another":       {writer(1, 4), writer(2, 3)},
		"a reader beside a writer":      {writer(1, 3), reader(2, 4)},
		"a writer beside a last reader": {reader(1, 6), reader(2, 3), writer(4, 5)},
		"a permit beside a reader":      {reader(1, 3), oneOfTwo(2, 4)},
		"more holders than permits":     {oneOfTwo(1, 4), oneOfTwo(2, 5), oneOfTwo(3, 6)},
		"one of several names":          {writer(1, 3), held(redlock.Exclusive, 2, 4, "b", "a")},
		"a token that falls":            {fenced(writer(1, 2), 5), writer(3, 4), fenced(writer(5, 6), 4)},
		"a token that repeats":          {fenced(writer(1, 2), 5), fenced(writer(3, 4), 5)},
		"two resumers in turn":          {resuming(writer(1, 2), "x"), resuming(writer(3, 4), "x")},
		"two resumers of a read lock":   {resuming(reader(1, 2), "x"), resuming(reader(3, 4), "x")},
		"a paused holder's last moment": {writer(9, 4), writer(3, 6)},
		"a reader from windows ago":     append(inTurn(many, reader), reader(1, end+2), writer(end, end+1)),
		"a token from windows ago":      append(inTurn(many, writer), fenced(writer(1, 2), 5), fenced(writer(end, end+1), 4)),
	} {
		t.Run(name, func(t *testing.T) { assert.ErrorIs(t, Check(history, time.Minute), ErrIllegal) })
	}
}

func TestCheckNamesTheHoldersThatClash(t *testing.T) {
	err := Check([]Tenure{writer(1, 2), writer(3, 5), writer(4, 6), writer(7, 8)}, time.Minute)
	require.ErrorIs(t, err, ErrIllegal)
	assert.Regexp(t, `lease\(4-6\).*\s+though lease\(3-5\).*$`, err.Error())
	assert.NotContains(t, err.Error(), "lease(1-2)")
}

func TestCheckThatRunsOutOfTimeIsNoPass(t *testing.T) {
	// The search tries every subset of the simultaneous readers before it gives up on the writer.
	history := append(slices.Repeat([]Tenure{reader(1, 4)}, 60), writer(2, 3))
	assert.ErrorIs(t, Check(history, 10*time.Millisecond), ErrUndecided)
}
