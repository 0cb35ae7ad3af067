package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// The promises that a history can break.
var (
	errOverlap      = errors.New("leases overlap")
	errOverbooked   = errors.New("more holders than permits")
	errResumedTwice = errors.New("two resumers")
	errTokenOrder   = errors.New("a token does not rise")
	errTokenChanged = errors.New("a holder's token changes")
	errJobRepeated  = errors.New("a job runs twice in a period")
	errRevived      = errors.New("a revoked lease is renewed")
	errNoProgress   = errors.New("no grant after healing")
	errOddError     = errors.New("an error has no documented reason")
)

// check returns every promise that the history breaks.
func (h *history) check() error {
	broken := slices.Clone(h.faults)
	for i, later := range h.tenures {
		broken = append(broken, checkPermits(h.tenures[:i], later), h.checkRevocation(later), checkSameToken(later, later))
		for _, earlier := range h.tenures[:i] {
			switch {
			case earlier.holder == later.holder:
				broken = append(broken, checkSameToken(earlier, later))
			case earlier.meets(later.lock):
				broken = append(broken,
					checkExclusion(earlier, later), checkResumers(earlier, later),
					h.checkTokenOrder(earlier, later), h.checkJobs(earlier, later))
			}
		}
	}
	return errors.Join(broken...)
}

func breach(promise error, earlier, later *tenure) error {
	return fmt.Errorf("%w: %v, then %v", promise, earlier, later)
}

func checkExclusion(earlier, later *tenure) error {
	if earlier.to >= later.from && (earlier.mode != later.mode || later.mode == redlock.Exclusive) {
		return breach(errOverlap, earlier, later)
	}
	return nil
}

func checkPermits(before []*tenure, t *tenure) error {
	if t.mode != redlock.Permit {
		return nil
	}
	holders := map[int]bool{t.holder: true}
	for _, earlier := range before {
		if earlier.meets(t.lock) && earlier.to >= t.from {
			holders[earlier.holder] = true
		}
	}
	if len(holders) > t.permits {
		return fmt.Errorf("%w: %d with %v", errOverbooked, len(holders), t)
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
	if after.value > before.value || before.value > after.clock && h.forgets(earlier.from, after.at) {
		return nil
	}
	return fmt.Errorf("%w: %d, then %d", breach(errTokenOrder, earlier, later), before.value, after.value)
}

func (h *history) checkJobs(earlier, later *tenure) error {
	before, after := earlier.job, later.job
	if before == nil || after == nil || earlier.names[0] != later.names[0] {
		return nil
	}
	if before.recorded && after.period <= before.period && !h.forgets(before.at, after.at) {
		return breach(errJobRepeated, earlier, later)
	}
	return nil
}

// checkRevocation relies on no clock being slower than true time.
func (h *history) checkRevocation(t *tenure) error {
	if t.revoked != 0 && t.to > t.revoked+h.ttl {
		return fmt.Errorf("%w: %v, revoked at %v", errRevived, t, t.revoked)
	}
	return nil
}

func (h *history) forgets(from, to time.Duration) bool {
	return slices.ContainsFunc(h.amnesia, func(at time.Duration) bool { return from <= at && at <= to })
}
