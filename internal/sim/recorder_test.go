package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// A recorder writes a history, and a trace for people.
type recorder struct {
	began time.Time
	// granted offers the host of a grant to whoever is waiting for one.
	granted chan *host

	mu sync.Mutex
	history
	open  []*holding
	lines []line
}

// A line of the trace is formatted only if the trace is read.
type line struct {
	at     time.Duration
	format string
	args   []any
}

func newRecorder(ttl time.Duration) *recorder {
	return &recorder{began: time.Now(), granted: make(chan *host), ttl: ttl}
}

func (r *recorder) update(change func(now time.Duration)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(time.Since(r.began))
}

func (r *recorder) logf(format string, args ...any) {
	r.update(func(now time.Duration) { r.lines = append(r.lines, line{now, format, args}) })
}

func (r *recorder) trace() string {
	var text strings.Builder
	for _, l := range r.lines {
		fmt.Fprintf(&text, "%11.6fs  %s\n", l.at.Seconds(), fmt.Sprintf(l.format, l.args...))
	}
	return text.String()
}

func (r *recorder) fault(err error) {
	r.update(func(time.Duration) { r.faults = append(r.faults, err) })
}

// note counts a fault, if a lease is there to suffer from it.
func (r *recorder) note(e event) {
	r.observe()
	r.update(func(time.Duration) {
		if len(r.open) > 0 {
			r.struck = append(r.struck, e)
		}
	})
}

var expectedErrors = []error{redlock.ErrTaken, redlock.ErrNoQuorum, redlock.ErrLost, redlock.ErrClosed, redlock.ErrClock, context.Canceled, errJobFailed}

// succeeded logs the end of a call, and reports whether it returned nil.
func (r *recorder) succeeded(err error, format string, args ...any) bool {
	if err == nil {
		r.logf(format+": done", args...)
		return true
	}
	r.logf(format+": %v", append(args, err)...)
	if !slices.ContainsFunc(expectedErrors, func(expected error) bool { return errors.Is(err, expected) }) {
		r.fault(fmt.Errorf("%w: %w", errOddError, err))
	}
	return false
}

func (r *recorder) grant(held *holding) {
	r.update(func(now time.Duration) {
		r.noteValid(now)
		held.from, held.to, held.number = now, now, len(r.tenures)+1
		r.tenures, r.open = append(r.tenures, held.tenure), append(r.open, held)
		if held.holder == 0 {
			held.holder = len(r.tenures)
		}
	})
	r.logf("%v has lease %d", held.host, held.holder)
	select {
	case r.granted <- held.host:
	default:
	}
}

// observe notes which leases are valid now.
func (r *recorder) observe() { r.update(r.noteValid) }

func (r *recorder) noteValid(now time.Duration) {
	r.open = slices.DeleteFunc(r.open, func(held *holding) bool {
		if held.valid() {
			held.to = now
		} else {
			held.endedBy = len(r.tenures) + 1
		}
		return held.endedBy != 0
	})
}
