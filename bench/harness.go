package main

import (
	"errors"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/goredlock/go-redlock/integration/servers"
)

// patience bounds every wait for something that should happen at once.
const patience = 30 * time.Second

// A bench is one run: its settings, its report, and what the present suite has started.
type bench struct {
	report
	round, hold        time.Duration
	rounds, goroutines int
	only, charts       string

	cleanups []func() error
}

// runSuites goes on after a suite that fails, so that one fault does not cost the whole run.
func (b *bench) runSuites(chosen []suite) error {
	version, err := redisVersion()
	if err != nil {
		return err
	}
	b.say("%s on %s/%s with %d cores, shared with the servers (Redis %s). Contenders take turns in %d rounds of %v. "+
		"Rates and costs are the median of the rounds; percentiles are of all rounds together.",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), version, b.rounds, b.round)
	var failures []error
	for _, s := range chosen {
		log.Printf("== %s", s.name)
		b.say("## %s", s.about)
		if err := errors.Join(s.run(b), b.cleanUp()); err != nil {
			b.say("This suite failed: %v", err)
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
		b.printTargets()
	}
	return errors.Join(failures...)
}

func (b *bench) atEnd(cleanup func() error) { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) cleanUp() (err error) {
	for _, cleanup := range slices.Backward(b.cleanups) {
		err = errors.Join(err, cleanup())
	}
	b.cleanups = nil
	return err
}

// fleet starts servers that last to the end of the suite.
func (b *bench) fleet(size int, options ...servers.Option) (servers.Fleet, error) {
	fleet, err := servers.StartFleet(size, options...)
	if err == nil {
		b.atEnd(fleet.Close)
	}
	return fleet, err
}

// prime makes the first use of some nodes, which takes a second, for a suite that has no warm-up.
func prime(fleet servers.Fleet) error {
	_, err := withClients(sequential, fleet.Addrs(), 1, func(clients []client) (sample, error) {
		s := drive(1, 0, clients[0].cycle)
		return s, s.failure
	})
	return err
}

// levels returns the numbers of goroutines to try.
func (b *bench) levels(usual ...int) []int {
	if b.goroutines > 0 {
		return []int{b.goroutines}
	}
	return usual
}

func (b *bench) selected(name string) bool {
	return slices.ContainsFunc(strings.Split(b.only, ","), func(text string) bool { return strings.Contains(name, text) })
}

// A trial is one contender's part in a comparison. Its round leaves nothing running.
type trial struct {
	name  string
	round func() (sample, error)
}

// alternate gives the trials a round each in turn, so that a change in the
// machine's speed falls on all alike.
func (b *bench) alternate(title string, trials []trial) (results, error) {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return !b.selected(t.name) })
	all := make(results, len(trials))
	for round := range b.rounds {
		log.Printf("%s: round %d of %d", title, round+1, b.rounds)
		for turn := range trials {
			i := (turn + round) % len(trials)
			s, err := isolated(trials[i].round)
			if err != nil {
				return nil, fmt.Errorf("%s, %s: %w", title, trials[i].name, err)
			}
			if s.failures > 0 {
				log.Printf("  %s: %d errors, such as: %v", trials[i].name, s.failures, s.failure)
			}
			all[i] = result{trials[i].name, append(all[i].samples, s)}
		}
	}
	return all, nil
}

// isolated keeps one round's garbage and background goroutines out of the next.
func isolated(round func() (sample, error)) (sample, error) {
	runtime.GC()
	before := runtime.NumGoroutine()
	s, err := round()
	if err != nil {
		return s, err
	}
	for start := time.Now(); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		if time.Since(start) > patience {
			return s, fmt.Errorf("%d goroutines outlived the round", runtime.NumGoroutine()-before)
		}
	}
	return s, nil
}
