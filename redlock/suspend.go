package redlock

import (
	"sync"
	"time"

	"github.com/goredlock/go-redlock/clock"
)

const (
	// suspendCheckInterval bounds how long after a suspend a context can be live past its lease.
	suspendCheckInterval = 80 * time.Millisecond
	// clockNoise is by how much the two clocks may differ in a pair of readings.
	clockNoise = time.Millisecond
)

// A suspendWatch has every hold look at the time when the wall clock gets ahead of
// the monotonic one. Timers stand still while a host is suspended, and would ring too late.
type suspendWatch struct {
	clock clock.Clock
	holds *registry

	mu    sync.Mutex
	timer clock.Timer // nil while there is no hold
	// base is the reading from which the wall clock's lead is measured.
	base clock.Instant
}

// watch runs the watch until no hold is left. A hold calls it at each event, the first
// of which comes within 20 ms, with the reading by which it has set its timer.
func (w *suspendWatch) watch(now clock.Instant) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer == nil {
		w.base, w.timer = now, w.clock.AfterFunc(suspendCheckInterval, w.check)
	}
}

func (w *suspendWatch) check() {
	w.mu.Lock()
	now := w.clock.Now()
	lead := now.Wall - w.base.Wall - now.Sub(w.base)
	if lead.Abs() > clockNoise {
		w.base = now
	}
	if w.holds.empty() {
		w.timer = nil
	} else {
		w.timer.Reset(suspendCheckInterval)
	}
	w.mu.Unlock()
	if lead > clockNoise {
		for _, h := range w.holds.all() {
			h.tick()
		}
	}
}
