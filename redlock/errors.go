package redlock

import (
	"context"
	"errors"
	"fmt"
)

// The reasons that a call fails, for [errors.Is]. When a context ends a wait, the
// error matches both the context's error and the last reason.
var (
	// ErrTaken says that someone else has the lock, or is ahead in the queue.
	ErrTaken = errors.New("redlock: lock is taken")
	// ErrNoQuorum says that too few nodes can vote. The message gives each node's cause.
	ErrNoQuorum = errors.New("redlock: no quorum")
	// ErrLost says that we had the lock, and no longer do.
	ErrLost = errors.New("redlock: lock is lost")
	// ErrClosed says that the client is closed, or shutting down.
	ErrClosed = errors.New("redlock: client is closed")
	// ErrInvalid says that an argument is wrong. Trying again will not help.
	ErrInvalid = errors.New("redlock: invalid argument")
)

var (
	errNoFunction = invalidf("the function is nil")
	errZeroValue  = invalidf("this Client, Locker or Lease is a zero value; redlocktest has a client for tests")
)

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

// A lockError is a reason that concerns one lock. Most are never printed, so its text is made late.
type lockError struct {
	reason error
	names  []string
	detail error // may be nil
}

func (e *lockError) Error() string {
	text := fmt.Sprintf("%v: %.100q", e.reason, e.names[0])
	if more := len(e.names) - 1; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	if e.detail != nil {
		text += ": " + e.detail.Error()
	}
	return text
}

func (e *lockError) Is(target error) bool { return target == e.reason }

func (e *lockError) Unwrap() error { return e.detail }

// interrupted is the error of a call whose context has ended. reason may be nil.
func interrupted(ctx context.Context, reason error) error {
	if reason == nil {
		return fmt.Errorf("redlock: %w", ctx.Err())
	}
	return fmt.Errorf("%w (%w)", reason, ctx.Err())
}

// both joins two errors, either of which may be nil, on one line.
func both(first, second error) error {
	switch {
	case second == nil:
		return first
	case first == nil || errors.Is(second, first):
		return second
	}
	return fmt.Errorf("%w; %w", first, second)
}
