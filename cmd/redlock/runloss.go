package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/goredlock/go-redlock/internal/holding"
	"github.com/goredlock/go-redlock/redlock"
)

var errNotRenewed = errors.New("the lock could not be renewed in time")

// A renewalLog keeps the outcome of the last renewal. A command is ended before
// its lease is, so the lease's context cannot say why yet.
type renewalLog struct{ last atomic.Pointer[error] }

func (l *renewalLog) note(event redlock.Event) {
	if event.Kind == redlock.EventRenew || event.Kind == redlock.EventAcquire && event.Err == nil {
		l.last.Store(new(event.Err))
	}
}

func (l *renewalLog) failure() error {
	if last := l.last.Load(); last != nil {
		return *last
	}
	return nil
}

// whyCut says why the command could not go on. renewal is the last one's error.
func (r *runRequest) whyCut(held grant, renewal error) error {
	loss := context.Cause(held.lease.Context())
	// The hold counts from the start of the vote, which is up to voteLimit before the grant.
	capped := r.maxHold > 0 && held.lease.Until().Sub(held.at) > r.maxHold-voteLimit
	switch {
	case errors.Is(loss, holding.ErrMaxHold), loss == nil && renewal == nil && capped:
		return fmt.Errorf("it would have outlasted --max-hold, which is %v", r.maxHold)
	case loss != nil:
		return loss
	case renewal != nil:
		return fmt.Errorf("%w: %w", errNotRenewed, renewal)
	}
	return errNotRenewed
}
