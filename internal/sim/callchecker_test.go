package sim

import (
	"fmt"
	"slices"
	"time"
)

// checkCalls returns the promises of OncePer that the history breaks.
func (h *history) checkCalls() (broken []error) {
	for _, c := range h.calls {
		broken = append(broken, checkClock(c), h.checkSkip(c))
		if c.outcome == dropped {
			broken = append(broken, fmt.Errorf("%w: %v", errMarkDropped, c))
		}
		for _, earlier := range h.calls {
			broken = append(broken, h.checkRuns(earlier, c))
		}
	}
	return broken
}

// follows reports whether another call ran the job for the period of c, or a later one, whatever is unknown of either.
func (c *call) follows(other *call) bool {
	return other != c && other.name == c.name && other.run != nil && c.starts.to <= other.starts.from
}

func (h *history) checkRuns(earlier, later *call) error {
	if earlier == later || earlier.name != later.name || earlier.run == nil || later.run == nil || earlier.run.from > later.run.from {
		return nil
	}
	if later.run.from < earlier.run.to {
		return breach(errJobsOverlap, earlier, later)
	}
	marked := earlier.outcome == recorded || earlier.atMostOnce
	if marked && later.follows(earlier) && !slices.ContainsFunc(h.wipes, span{earlier.from, later.run.from}.has) {
		return breach(errJobRepeated, earlier, later)
	}
	return nil
}

// checkSkip takes the mark of any later period for a reason. checkClock sees to it that such a period had all but begun.
func (h *history) checkSkip(c *call) error {
	explains := func(other *call) bool {
		return other.name == c.name && other.starts.to >= c.starts.from && other.mayHaveMarked(c.to)
	}
	if c.outcome == skipped && !slices.ContainsFunc(h.calls, explains) {
		return fmt.Errorf("%w: %v", errJobSkipped, c)
	}
	return nil
}

func (c *call) mayHaveMarked(by time.Duration) bool {
	if c.atMostOnce {
		return c.from <= by && c.outcome != skipped && c.outcome != refused
	}
	return c.run != nil && c.run.to <= by && c.outcome != failed
}

func checkClock(c *call) error {
	tolerance := min(c.period/2, time.Minute)
	end := c.starts.to + c.period
	if c.namesTick { // It may come late, for as long as a mark is kept.
		end += max(c.period, time.Minute)
	}
	early, late := c.starts.from > c.nodeClocks.to+tolerance, end < c.nodeClocks.from-tolerance
	if (early || late) && (c.run != nil || c.outcome == skipped) {
		return fmt.Errorf("%w: %v", errWrongClock, c)
	}
	return nil
}
