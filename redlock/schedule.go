package redlock

import (
	"fmt"
	"time"
)

// mostClockError is how far a host's clock may be off before it matters which period it is in.
const mostClockError = time.Minute

// A schedule says which run of a job a call is for.
type schedule struct {
	zone       *time.Location // nil for UTC
	tick       *time.Time
	atMostOnce bool
}

// WithTimeZone has the periods of OncePer follow this zone's wall clock, so that one
// of 24 hours is a calendar day there, however long daylight saving makes it.
func WithTimeZone(zone *time.Location) Option {
	return func(s *settings) {
		if s.schedule.zone = zone; zone == nil {
			s.optionErr = invalidf("the time zone is nil")
		}
	}
}

// WithTick names the run that a call of OncePer is for: the time at which a scheduler
// was due to fire, which is the same on every host. The job runs unless it has for
// this tick or a later one. Ticks are remembered for the period at least.
func WithTick(tick time.Time) Option {
	return lockOption("WithTick", func(s *settings) { s.schedule.tick = &tick })
}

// AtMostOnce has OncePer record a run before it starts. A job that fails, or whose
// host dies, is then not tried again in that period.
func AtMostOnce() Option { return func(s *settings) { s.schedule.atMostOnce = true } }

// markLife outlasts the period by enough for a host whose clock is behind, or a day of 25 hours.
func markLife(period time.Duration) time.Duration { return period + max(period, mostClockError) }

// clockTolerance is short enough that a host can be wrong only about the next or the last period.
func clockTolerance(period time.Duration) time.Duration { return min(period/2, mostClockError) }

// run returns the time that names the present run. Times count from the Unix epoch;
// now is by the host's clock, which is ahead of the nodes' by lead.
func (s schedule) run(period, now, lead time.Duration) (time.Duration, error) {
	tolerance := clockTolerance(period)
	if s.tick == nil {
		start := s.periodStart(period, now)
		if lead.Abs() > tolerance && start != s.periodStart(period, now-lead) {
			return 0, fmt.Errorf("this host's clock is off by %v from the nodes', and so is in another period; set the one that is wrong", lead.Round(time.Millisecond))
		}
		return start, nil
	}
	switch age := time.Unix(0, int64(now-lead)).Sub(*s.tick); {
	case age < -tolerance:
		return 0, fmt.Errorf("the tick %s is still to come by the nodes' clocks; set the clock that is wrong", s.tick.Format(time.RFC3339))
	case age > markLife(period)-tolerance:
		return 0, fmt.Errorf("the tick %s is too old to know whether it has run; give a longer period", s.tick.Format(time.RFC3339))
	}
	return time.Duration(s.tick.UnixNano()), nil
}

func (s schedule) periodStart(period, now time.Duration) time.Duration {
	if s.zone == nil {
		return now.Truncate(period)
	}
	_, seconds := time.Unix(0, int64(now)).In(s.zone).Zone()
	offset := time.Duration(seconds) * time.Second
	local := (now + offset).Truncate(period)
	if period <= time.Hour { // When the clocks go back, the hour that they repeat has periods of its own.
		return local - offset
	}
	// The offset may have been another when the period began.
	t := time.Unix(0, int64(local)).UTC()
	return time.Duration(time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), s.zone).UnixNano())
}
