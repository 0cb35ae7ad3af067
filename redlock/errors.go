package redlock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/goredlock/go-redlock/internal/quorum"
)

// The reasons that a call fails, for [errors.Is]. When a context ends a wait, the
// error matches both the context's error and the last reason.
var (
	// ErrTaken says that someone else has the lock, is taking it, or is ahead in the queue.
	ErrTaken = errors.New("redlock: lock is taken")
	// ErrNoQuorum says that too few nodes can vote. The message gives each node's cause.
	ErrNoQuorum = errors.New("redlock: no quorum")
	// ErrLost says that we had the lock, and no longer do.
	ErrLost = errors.New("redlock: lock is lost")
	// ErrClosed says that the client is closed, or shutting down.
	ErrClosed = errors.New("redlock: client is closed")
	// ErrClock says that a job was not run, because this host and the nodes disagree on the time.
	ErrClock = errors.New("redlock: clocks disagree")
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

// An Error is why a call on a lock failed, for [errors.As].
type Error struct {
	// Reason is one of this package's error values, such as [ErrTaken].
	Reason error
	// Names are the lock's. They must not be changed.
	Names []string
	// Nodes has each node that did not vote, for [ErrNoQuorum].
	Nodes []NodeError
	// RetryAfter is how long until another try may work, or 0 if that is not known.
	RetryAfter time.Duration

	detail error // may be nil
}

// A NodeError is why one node did not vote.
type NodeError struct {
	Address string
	Err     error
}

func newError(reason, detail error, names ...string) error {
	e := &Error{Reason: reason, Names: names, detail: detail}
	if shortfall, ok := errors.AsType[*quorum.Shortfall](detail); ok {
		e.RetryAfter = shortfall.RetryAfter
		for _, node := range shortfall.Nodes {
			e.Nodes = append(e.Nodes, NodeError{node.Address, node.Cause})
		}
	}
	return e
}

func (e *Error) Error() string {
	text := fmt.Sprint(e.Reason)
	if len(e.Names) > 0 {
		text += fmt.Sprintf(": %.100q", e.Names[0])
	}
	if more := len(e.Names) - 1; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	if e.detail != nil {
		text += ": " + e.detail.Error()
	}
	return text
}

// Is matches the reason.
func (e *Error) Is(target error) bool { return target == e.Reason }

// Unwrap leads to the nodes' errors.
func (e *Error) Unwrap() error { return e.detail }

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
