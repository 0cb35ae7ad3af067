// Package timing waits on a [clock.Clock], as the time and context packages do on the machine's.
package timing

import (
	"context"
	"time"

	"github.com/goredlock/go-redlock/clock"
)

// Earlier returns whichever of t and u comes first on the monotonic clock.
func Earlier(t, u clock.Instant) clock.Instant {
	if u.Mono.Before(t.Mono) {
		return u
	}
	return t
}

// Left returns the time until either clock reaches the deadline.
func Left(now, deadline clock.Instant) time.Duration {
	return min(deadline.Sub(now), deadline.Wall-now.Wall)
}

// Sleep waits until d has passed on c or wake delivers; wake may be nil. It
// returns the context's error if that has ended.
func Sleep(ctx context.Context, c clock.Clock, d time.Duration, wake <-chan struct{}) error {
	if d <= 0 { // A fake that stands still would never ring.
		return ctx.Err()
	}
	elapsed := make(chan struct{})
	defer c.AfterFunc(d, func() { close(elapsed) }).Stop()
	select {
	case <-elapsed:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// WithTimeout returns a context that ends with the given cause once d has passed on c.
func WithTimeout(ctx context.Context, c clock.Clock, d time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := c.AfterFunc(d, func() { cancel(cause) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// A Stepped clock is moved on by a test, which needs a say in the clients that follow it.
type Stepped interface{ Follow(Follower) }

// A Follower is a client of a [Stepped] clock.
type Follower interface {
	// Settle waits for the answers to what the client has asked a node so far.
	Settle(node int)
	// PrepareLeap does the renewals of the next d at once, and Leapt follows the leap.
	PrepareLeap(d time.Duration)
	Leapt()
}
