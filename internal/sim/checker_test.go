package sim

import (
	"errors"
	"fmt"
	"slices"

	"github.com/goredlock/go-redlock/redlock"
)

// The promises that a history can break.
var (
	errOverlap      = errors.New("leases overlap")
	errOverbooked   = errors.New("more permits are held than there are")
	errResumedTwice = errors.New("two resumers")
	errTokenOrder   = errors.New("a token does not rise")
	errTokenChanged = errors.New("a holder's token changes")
	errJobRepeated  = errors.New("a job runs twice in a period")
	errJobsOverlap  = errors.New("a job runs twice at once")
	errJobSkipped   = errors.New("a period is skipped without an error")
	errMarkDropped  = errors.New("a mark is given up while its lease lasts")
	errNotCopied    = errors.New("healthy nodes are not given the marks")
	errWrongClock   = errors.New("a wrong clock is believed")
	errFreedEarly   = errors.New("a lock is free within its minimum hold")
	errOverstayed   = errors.New("a lease outlasts its maximum hold")
	errStarved      = errors.New("a waiter on healthy nodes gets no turn")
	errRevived      = errors.New("a revoked lease is renewed")
	errNoProgress   = errors.New("no grant after healing")
	errOddError     = errors.New("an error has no documented reason")
)

// check returns every promise that the history breaks.
func (h *history) check() error {
	broken := append(h.checkCalls(), h.faults...)
	for i, later := range h.tenures {
		broken = append(broken, checkPermits(h.tenures[:i], later), h.checkRevocation(later), checkMaxHold(later), checkSameToken(later, later))
		for _, earlier := range h.tenures[:i] {
			switch {
			case earlier.holder == later.holder:
				broken = append(broken, checkSameToken(earlier, later))
			case earlier.meets(later.lock):
				broken = append(broken,
					checkExclusion(earlier, later), checkResumers(earlier, later),
					h.checkTokenOrder(earlier, later), checkMinHold(earlier, later))
			}
		}
	}
	return errors.Join(broken...)
}

func breach(promise error, earlier, later fmt.Stringer) error {
	return fmt.Errorf("%w: %v, then %v", promise, earlier, later)
}

func checkExclusion(earlier, later *tenure) error {
	if earlier.lastsUntil(later) && (earlier.mode != later.mode || later.mode == redlock.Exclusive) {
		return breach(errOverlap, earlier, later)
	}
	return nil
}

func checkPermits(before []*tenure, t *tenure) error {
	if t.mode != redlock.Permit {
		return nil
	}
	weights := map[int]int{t.holder: t.weight}
	for _, earlier := range before {
		if earlier.meets(t.lock) && earlier.lastsUntil(t) {
			weights[earlier.holder] = earlier.weight
		}
	}
	sum := 0
	for _, weight := range weights {
		sum += weight
	}
	if sum > t.permits {
		return fmt.Errorf("%w: %d with %v", errOverbooked, sum, t)
	}
	return nil
}

func checkMinHold(earlier, later *tenure) error {
	if later.from < earlier.minHold {
		return breach(errFreedEarly, earlier, later)
	}
	return nil
}

func checkMaxHold(t *tenure) error {
	if t.maxHold != 0 && t.to > t.from+t.maxHold {
		return fmt.Errorf("%w of %v: %v", errOverstayed, t.maxHold, t)
	}
	return nil
}

func checkResumers(earlier, later *tenure) error {
	if later.handOver != "" && later.handOver == earlier.handOver {
		return breach(errResumedTwice, earlier, later)
	}
	return nil
}

func checkSameToken(earlier, later *tenure) error {
	for _, token := range later.tokens {
		if len(earlier.tokens) > 0 && token.value != earlier.tokens[0].value {
			return breach(errTokenChanged, earlier, later)
		}
	}
	return nil
}

// checkTokenOrder allows what the library does not promise to prevent: a node has
// forgotten its counter, and the earlier token is ahead of the new holder's clock.
func (h *history) checkTokenOrder(earlier, later *tenure) error {
	if len(earlier.tokens) == 0 || len(later.tokens) == 0 {
		return nil
	}
	before, after := earlier.tokens[0], later.tokens[0]
	for _, t := range h.tenures { // A reentry may only repeat a token that was made at an earlier time.
		if t.holder == later.holder && len(t.tokens) > 0 && t.tokens[0].at < after.at {
			after = t.tokens[0]
		}
	}
	if after.value > before.value || before.value > after.clock && slices.ContainsFunc(h.amnesia, span{earlier.from, after.at}.has) {
		return nil
	}
	return fmt.Errorf("%w: %d, then %d", breach(errTokenOrder, earlier, later), before.value, after.value)
}

// checkRevocation relies on no clock being slower than true time.
func (h *history) checkRevocation(t *tenure) error {
	if t.revoked != 0 && t.to > t.revoked+h.ttl {
		return fmt.Errorf("%w: %v, revoked at %v", errRevived, t, t.revoked)
	}
	return nil
}
