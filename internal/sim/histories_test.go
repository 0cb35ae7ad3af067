package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func leased(l lock, from, to time.Duration) *tenure { return &tenure{lock: l, from: from, to: to} }

func (t *tenure) insideFirst() *tenure {
	t.holder = 1
	return t
}

func (t *tenure) fenced(value, clock int64) *tenure {
	t.tokens = append(t.tokens, token{value: value, clock: clock, at: t.to})
	return t
}

func (t *tenure) resumed(handOver string) *tenure {
	t.handOver = handOver
	return t
}

func (t *tenure) keptUntil(at time.Duration) *tenure {
	t.minHold = at
	return t
}

func (t *tenure) endingBy(grant int) *tenure {
	t.endedBy = grant
	return t
}

func (t *tenure) cappedAt(maxHold time.Duration) *tenure {
	t.maxHold = maxHold
	return t
}

func (t *tenure) evictedAt(at time.Duration) *tenure {
	t.revoked = at
	return t
}

func historyOf(tenures ...*tenure) history {
	for i, t := range tenures {
		if t.number = i + 1; t.holder == 0 {
			t.holder = i + 1
		}
	}
	return history{ttl: 10, tenures: tenures}
}

func withAmnesia(at time.Duration, h history) history {
	h.amnesia = []time.Duration{at}
	return h
}

func TestCheckerAcceptsLegalHistories(t *testing.T) {
	for name, h := range map[string]history{
		"one holder after another":   historyOf(leased(mutexA, 1, 2), leased(mutexA, 3, 4)),
		"a lock passed in no time":   historyOf(leased(mutexA, 1, 2).endingBy(2), leased(mutexA, 2, 4).cappedAt(2)),
		"different names at once":    historyOf(leased(mutexA, 1, 4).fenced(9, 0), leased(mutexB, 2, 3).fenced(8, 0)),
		"readers together":           historyOf(leased(readerA, 1, 5), leased(readerA, 2, 5), leased(readerA, 3, 5)),
		"a permit passed on":         historyOf(leased(semaphoreA, 1, 9), leased(semaphoreA, 2, 3), leased(semaphoreA, 4, 9)),
		"a reentered permit":         historyOf(leased(semaphoreA, 1, 9), leased(semaphoreA, 2, 9), leased(semaphoreA, 3, 9).insideFirst()),
		"a reentered mutex":          historyOf(leased(mutexA, 1, 3).fenced(7, 0), leased(mutexA, 2, 4).insideFirst().fenced(7, 0)),
		"a chain of hand-overs":      historyOf(leased(mutexA, 1, 2).resumed("x"), leased(mutexA, 3, 4).resumed("y")),
		"rising tokens":              historyOf(leased(mutexA, 1, 2).fenced(7, 0), leased(mutexAB, 3, 4).fenced(8, 0)),
		"a lost counter, slow clock": withAmnesia(3, historyOf(leased(mutexA, 1, 2).fenced(9, 8), leased(mutexA, 4, 5).fenced(6, 5))),
		"weights that fit":           historyOf(leased(weighted(3), 1, 9), leased(weighted(2), 2, 3), leased(weighted(2), 4, 9)),
		"a reentered weight":         historyOf(leased(weighted(3), 1, 9), leased(weighted(3), 2, 9).insideFirst()),
		"after a minimum hold":       historyOf(leased(mutexA, 1, 2).keptUntil(5), leased(mutexA, 5, 6)),
		"a revoked lease runs out":   historyOf(leased(mutexA, 1, 12).evictedAt(2)),
	} {
		assert.NoError(t, h.check(), name)
	}
}

func TestCheckerRejectsIllegalHistories(t *testing.T) {
	for name, c := range map[string]struct {
		want error
		history
	}{
		"two holders":                 {errOverlap, historyOf(leased(mutexA, 1, 3), leased(mutexA, 2, 4))},
		"two holders for an instant":  {errOverlap, historyOf(leased(mutexA, 1, 2), leased(mutexA, 2, 2))},
		"passed before its end":       {errOverlap, historyOf(leased(mutexA, 1, 2).endingBy(3), leased(mutexA, 2, 2))},
		"past a maximum hold":         {errOverstayed, historyOf(leased(mutexA, 1, 4).cappedAt(2))},
		"two holders after a restart": {errOverlap, withAmnesia(2, historyOf(leased(mutexA, 1, 4), leased(mutexA, 3, 4)))},
		"a reader beside a writer":    {errOverlap, historyOf(leased(mutexA, 1, 3), leased(readerA, 2, 4))},
		"a writer beside old readers": {errOverlap, historyOf(leased(readerA, 1, 9), leased(readerA, 2, 3), leased(mutexA, 4, 5))},
		"a permit beside a reader":    {errOverlap, historyOf(leased(readerA, 1, 3), leased(semaphoreA, 2, 4))},
		"one of several names":        {errOverlap, historyOf(leased(mutexAB, 1, 3), leased(mutexB, 2, 4))},
		"beside an inner lease":       {errOverlap, historyOf(leased(mutexA, 1, 2), leased(mutexA, 2, 5).insideFirst(), leased(mutexA, 4, 6))},
		"three on two permits":        {errOverbooked, historyOf(leased(semaphoreA, 1, 3), leased(semaphoreA, 2, 9), leased(semaphoreA, 3, 9))},
		"two weights too many":        {errOverbooked, historyOf(leased(weighted(3), 1, 3), leased(weighted(3), 2, 4))},
		"one beside every permit":     {errOverbooked, historyOf(leased(weighted(5), 1, 3).resumed("x"), leased(weighted(1), 2, 4))},
		"within a minimum hold":       {errFreedEarly, historyOf(leased(mutexA, 1, 2).keptUntil(5), leased(mutexA, 4, 6))},
		"two resumers in turn":        {errResumedTwice, historyOf(leased(mutexA, 1, 2).resumed("x"), leased(mutexA, 3, 4).resumed("x"))},
		"two resumers of a read lock": {errResumedTwice, historyOf(leased(readerA, 1, 4).resumed("x"), leased(readerA, 2, 4).resumed("x"))},
		"an equal token":              {errTokenOrder, historyOf(leased(mutexA, 1, 2).fenced(7, 0), leased(mutexA, 3, 4).fenced(7, 0))},
		"a lower token, two later":    {errTokenOrder, historyOf(leased(mutexA, 1, 2).fenced(7, 0), leased(mutexA, 3, 4), leased(mutexAB, 5, 6).fenced(6, 0))},
		"a lost counter, good clock":  {errTokenOrder, withAmnesia(3, historyOf(leased(mutexA, 1, 2).fenced(7, 6), leased(mutexA, 4, 5).fenced(6, 8)))},
		"a restart before both":       {errTokenOrder, withAmnesia(1, historyOf(leased(mutexA, 2, 3).fenced(9, 8), leased(mutexA, 4, 5).fenced(6, 5)))},
		"a second token":              {errTokenChanged, historyOf(leased(mutexA, 1, 2).fenced(7, 0).fenced(8, 0))},
		"a second token on reentry":   {errTokenChanged, historyOf(leased(mutexA, 1, 3).fenced(7, 0), leased(mutexA, 2, 4).insideFirst().fenced(8, 0))},
		"a revoked lease lives on":    {errRevived, historyOf(leased(mutexA, 1, 13).evictedAt(2))},
		"a lock that is never had":    {errNoProgress, history{faults: []error{errNoProgress}}},
	} {
		assert.ErrorIs(t, c.check(), c.want, name)
	}
}
