package sim

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// called returns a call that takes two units of time, for a period of ten. The nodes' clocks are right.
func called(from, start time.Duration, how outcome) *call {
	c := &call{name: "a", period: 10, span: span{from, from + 2}, starts: span{start, start}, outcome: how}
	c.nodeClocks = c.span
	if how != skipped && how != refused {
		c.run = &c.span
	}
	return c
}

func (c *call) with(change func(*call)) *call {
	change(c)
	return c
}

func markFirst(c *call)  { c.atMostOnce = true }
func neverRan(c *call)   { c.run = nil }
func anotherJob(c *call) { c.name = "b" }
func straddles(c *call)  { c.starts.to += c.period }

func callsOf(calls ...*call) history { return history{calls: calls} }

func withWipe(at time.Duration, h history) history {
	h.wipes = []time.Duration{at}
	return withAmnesia(at, h)
}

func TestCheckerAcceptsLegalCalls(t *testing.T) {
	for name, h := range map[string]history{
		"a run in each period":          callsOf(called(1, 0, recorded), called(4, 0, skipped), called(11, 10, recorded)),
		"two jobs at once":              callsOf(called(1, 0, recorded), called(2, 0, recorded).with(anotherJob)),
		"again after a failure":         callsOf(called(1, 0, failed), called(4, 0, recorded)),
		"again after an error":          callsOf(called(1, 0, unsure), called(4, 0, recorded)),
		"again after a quorum's loss":   withWipe(4, callsOf(called(1, 0, recorded), called(5, 0, recorded))),
		"a call into the next period":   callsOf(called(1, 0, recorded), called(9, 0, recorded).with(straddles)),
		"a skip after an error":         callsOf(called(1, 0, unsure), called(4, 0, skipped)),
		"a skip after a mark alone":     callsOf(called(1, 0, unsure).with(markFirst).with(neverRan), called(4, 0, skipped)),
		"a skip for a clock just ahead": callsOf(called(4, 10, recorded), called(7, 0, skipped)),
		"a wrong clock refused":         callsOf(called(1, 90, refused), called(4, 0, recorded)),
	} {
		assert.NoError(t, h.check(), name)
	}
}

func TestCheckerRejectsIllegalCalls(t *testing.T) {
	for name, c := range map[string]struct {
		want error
		history
	}{
		"twice":                         {errJobRepeated, callsOf(called(1, 0, recorded), called(4, 0, failed))},
		"twice after a minority's loss": {errJobRepeated, withAmnesia(4, callsOf(called(1, 0, recorded), called(5, 0, recorded)))},
		"twice after an earlier loss":   {errJobRepeated, withWipe(1, callsOf(called(2, 0, recorded), called(5, 0, recorded)))},
		"at most once, failed":          {errJobRepeated, callsOf(called(1, 0, failed).with(markFirst), called(4, 0, recorded))},
		"at most once, in doubt":        {errJobRepeated, callsOf(called(1, 0, unsure).with(markFirst), called(4, 0, recorded))},
		"twice at once":                 {errJobsOverlap, withWipe(2, callsOf(called(1, 0, unsure), called(2, 0, unsure)))},
		"a skip alone":                  {errJobSkipped, callsOf(called(1, 0, skipped).with(markFirst))},
		"a skip after a failure":        {errJobSkipped, callsOf(called(1, 0, failed), called(4, 0, skipped))},
		"a skip after a refusal":        {errJobSkipped, callsOf(called(1, 90, refused).with(markFirst), called(4, 0, skipped))},
		"a skip before the run":         {errJobSkipped, callsOf(called(1, 0, skipped), called(4, 0, recorded))},
		"a skip for the last period":    {errJobSkipped, callsOf(called(1, 0, recorded), called(11, 10, skipped))},
		"a skip for another job":        {errJobSkipped, callsOf(called(1, 0, recorded).with(anotherJob), called(4, 0, skipped))},
		"a run far ahead":               {errWrongClock, callsOf(called(1, 10, recorded))},
		"a skip far behind":             {errWrongClock, callsOf(called(11, 10, recorded), called(16, 0, skipped))},
		"a mark tried once":             {errMarkDropped, callsOf(called(1, 0, dropped))},
	} {
		assert.ErrorIs(t, c.check(), c.want, name)
	}
}
