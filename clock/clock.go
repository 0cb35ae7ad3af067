// Package clock is where locks get their time: the machine's own clocks, or a
// [Fake] that drifts, jumps and pauses.
package clock

import (
	"time"
)

// A Clock tells the time and runs timers. It is safe for concurrent use.
type Clock interface {
	Now() Instant
	// AfterFunc calls f once d has passed on the monotonic clock, and never
	// before it returns. f must not block: it may hold up other timers.
	AfterFunc(d time.Duration, f func()) Timer
}

// A Timer is a pending call, with the methods of [time.Timer].
type Timer interface {
	Stop() bool
	Reset(d time.Duration) bool
}

// An Instant is one reading of both clocks. Neither is enough for a lease: the
// wall clock can be set back, and the monotonic one stops while a host is suspended.
type Instant struct {
	// Mono is the monotonic reading.
	Mono time.Time
	// Wall is the wall clock, as the time since the Unix epoch.
	Wall time.Duration
}

// Add returns the instant d later on both clocks.
func (t Instant) Add(d time.Duration) Instant {
	return Instant{Mono: t.Mono.Add(d), Wall: t.Wall + d}
}

// Sub returns the monotonic time from u to t.
func (t Instant) Sub(u Instant) time.Duration { return t.Mono.Sub(u.Mono) }

// Reached reports whether either clock says that the deadline has come.
func (t Instant) Reached(deadline Instant) bool {
	return t.Wall >= deadline.Wall || !t.Mono.Before(deadline.Mono)
}

// Real is the machine's clock.
type Real struct{}

// Now implements [Clock].
func (Real) Now() Instant {
	now := time.Now()
	return Instant{Mono: now, Wall: time.Duration(now.UnixNano())}
}

// AfterFunc implements [Clock].
func (Real) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }
