package main

import (
	"strings"
	"time"
	_ "time/tzdata" // Small containers and Windows have no zone files.

	"github.com/spf13/pflag"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/tick"
	"github.com/goredlock/go-redlock/redlock"
)

// tickMemory lets a scheduler catch up after a long weekend. A tick that is too old is refused, never repeated.
const tickMemory = 7 * 24 * time.Hour

// A schedule is the flags of run that make its command a job.
type schedule struct {
	period     time.Duration
	zone, tick string
	atMostOnce bool
	options    []redlock.Option
}

func (s *schedule) addFlags(flags *pflag.FlagSet) {
	flags.Var((*duration)(&s.period), "once-per", "skip the command if it has succeeded in this period")
	flags.StringVar(&s.zone, "time-zone", "", "periods follow the clock of the zone `NAME`, such as Europe/Helsinki or Local (default UTC)")
	flags.StringVar(&s.tick, "tick", "", "skip the command if it has succeeded for this `MOMENT`, in RFC 3339 or Unix seconds;\n"+
		"--once-per then says how long that is remembered (default 7d)")
	flags.BoolVar(&s.atMostOnce, "at-most-once", false, "with --once-per or --tick, do not repeat a command that failed")
}

// isJob is valid after complete.
func (s *schedule) isJob() bool { return s.period > 0 }

func (s *schedule) complete(flags *pflag.FlagSet) error {
	hasTick := flags.Changed("tick")
	if hasTick && !flags.Changed("once-per") {
		s.period = tickMemory
	}
	switch {
	case flags.Changed("once-per") && !s.isJob():
		return usagef("--once-per must be longer than 0")
	case flags.Changed("time-zone") && !s.isJob():
		return usagef("--time-zone needs --once-per or --tick")
	case s.atMostOnce && !s.isJob():
		return usagef("--at-most-once needs --once-per or --tick")
	}
	zone, err := s.location(flags)
	if err != nil {
		return err
	}
	if hasTick {
		moment, err := tick.Parse(s.tick, zone)
		if err != nil {
			return usagef("--tick: %w", err)
		}
		s.options = append(s.options, redlock.WithTick(moment))
	} else if zone != nil {
		s.options = append(s.options, redlock.WithTimeZone(zone))
	}
	if s.atMostOnce {
		s.options = append(s.options, redlock.AtMostOnce())
	}
	return nil
}

// location returns nil if no zone is given.
func (s *schedule) location(flags *pflag.FlagSet) (zone *time.Location, err error) {
	switch {
	case !flags.Changed("time-zone"):
	case strings.EqualFold(s.zone, "Local"):
		zone = time.Local
	default:
		// An empty name would mean UTC, and is more likely a variable that is not set.
		if zone, err = time.LoadLocation(s.zone); err != nil || s.zone == "" {
			return nil, usagef("--time-zone: there is no zone %q; give a name such as Europe/Helsinki, UTC or Local", s.zone)
		}
	}
	return zone, nil
}

func (s *schedule) whySkipped() string {
	outcome, when := "succeeded", "in this period"
	if s.atMostOnce {
		outcome = "been started"
	}
	if s.tick != "" {
		when = "for this tick, or a later one"
	}
	return "the command has already " + outcome + " " + when
}
