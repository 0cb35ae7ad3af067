package clock

import (
	"slices"
	"sort"
	"sync"
	"time"
)

// A Fake is a clock for tests. It runs at a chosen rate against real time (or a
// [testing/synctest] bubble's), and can be advanced, set and paused. The zero
// value stands still at the Unix epoch.
type Fake struct {
	mu     sync.Mutex
	rate   float64
	paused bool
	now    Instant      // the reading at readAt
	readAt time.Time    // real time
	timers []*fakeTimer // pending, earliest first
	alarm  *time.Timer  // rings when the earliest is due
}

// NewFake returns a clock that starts at the present time and gains rate seconds
// each real second: 1 keeps time, 1.01 drifts, and 0 moves only when told to.
func NewFake(rate float64) *Fake {
	start := Real{}.Now()
	return &Fake{rate: rate, now: start, readAt: start.Mono}
}

// Now implements [Clock].
func (f *Fake) Now() Instant {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.read()
}

// AfterFunc implements [Clock].
func (f *Fake) AfterFunc(d time.Duration, call func()) Timer {
	t := &fakeTimer{clock: f, call: call}
	t.Reset(d)
	return t
}

// Advance moves both clocks on by d. The timers that fall due run before it
// returns, in order, each seeing the time that it was set for.
func (f *Fake) Advance(d time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for !f.paused && len(f.timers) > 0 {
		next := f.timers[0]
		step := max(0, next.due.Sub(f.read().Mono))
		if step > d {
			break
		}
		f.now, d = f.now.Add(step), d-step
		f.timers = slices.Delete(f.timers, 0, 1)
		f.mu.Unlock()
		next.call()
		f.mu.Lock()
	}
	f.pass(d)
	f.setAlarm()
}

// Jump sets the wall clock on by d, or back if d is negative.
func (f *Fake) Jump(d time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.now.Wall += d
}

// Pause acts as a host suspend: the monotonic clock and the timers stand still
// until [Fake.Resume], while the wall clock goes on.
func (f *Fake) Pause() { f.setPaused(true) }

// Resume ends a pause.
func (f *Fake) Resume() { f.setPaused(false) }

func (f *Fake) setPaused(paused bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.read()
	f.paused = paused
	f.setAlarm()
}

func (f *Fake) read() Instant {
	realNow := time.Now()
	f.pass(time.Duration(float64(realNow.Sub(f.readAt)) * f.rate))
	f.readAt = realNow
	return f.now
}

func (f *Fake) pass(d time.Duration) {
	if f.paused {
		f.now.Wall += d
	} else {
		f.now = f.now.Add(d)
	}
}

func (f *Fake) setAlarm() {
	if f.alarm == nil {
		f.alarm = time.AfterFunc(time.Hour, func() { f.Advance(0) })
	}
	if f.paused || f.rate == 0 || len(f.timers) == 0 {
		f.alarm.Stop()
		return
	}
	// Ring a little late: rounding could otherwise leave the timer never quite due.
	left := f.timers[0].due.Sub(f.read().Mono)
	f.alarm.Reset(time.Duration(float64(left)/f.rate) + 2*time.Nanosecond)
}

type fakeTimer struct {
	clock *Fake
	call  func()
	due   time.Time
}

func (t *fakeTimer) Stop() bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	defer t.clock.setAlarm()
	return t.remove()
}

func (t *fakeTimer) Reset(d time.Duration) bool {
	f := t.clock
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.setAlarm()
	wasPending := t.remove()
	t.due = f.read().Mono.Add(d)
	place := sort.Search(len(f.timers), func(i int) bool { return f.timers[i].due.After(t.due) })
	f.timers = slices.Insert(f.timers, place, t)
	return wasPending
}

func (t *fakeTimer) remove() bool {
	i := slices.Index(t.clock.timers, t)
	if i >= 0 {
		t.clock.timers = slices.Delete(t.clock.timers, i, i+1)
	}
	return i >= 0
}
