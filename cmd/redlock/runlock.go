package main

import (
	"context"
	"errors"
	"time"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/display"
	"github.com/goredlock/go-redlock/redlock"
)

const (
	// voteLimit is how long the library gives the nodes to answer one attempt.
	voteLimit = 2 * time.Second
	// guardSlack covers what Sentinels and other node lists add to a guard time.
	guardSlack = 10 * time.Second
)

func (r *runRequest) endless() bool { return !r.nonblock && r.wait == 0 }

// outageNotice explains a wait that might otherwise be silent and endless.
func (r *runRequest) outageNotice() redlock.Observer {
	// Only the goroutine that takes the lock sends these two kinds of event.
	var notice *time.Timer
	return func(_ context.Context, event redlock.Event) {
		switch {
		case event.Kind == redlock.EventAcquire && r.endless() && notice == nil && errors.Is(event.Err, redlock.ErrNoQuorum):
			// The delay spares a notice to a wait that ends soon.
			notice = time.AfterFunc(time.Second, func() { warnf("waiting: %s", reason(event.Err)) })
		case event.Kind == redlock.EventWait && notice != nil:
			notice.Stop()
		}
	}
}

func (r *runRequest) locker(client *redlock.Client) *redlock.Locker {
	switch {
	case r.shared:
		return client.RWMutex(r.names[0]).Reader()
	case r.permits > 0:
		return client.Semaphore(r.names[0], r.permits)
	case len(r.names) > 1:
		return client.MultiMutex(r.names)
	default:
		return client.Mutex(r.names[0])
	}
}

func (r *runRequest) acquire(ctx context.Context, client *redlock.Client) (*redlock.Lease, error) {
	start := time.Now()
	lease, err := r.lock(ctx, r.locker(client), r.wait)
	if errors.Is(err, redlock.ErrNoQuorum) && !r.endless() && r.guard > 0 {
		lease, err = r.outwaitGuard(ctx, client, err)
	}
	switch {
	case err == nil:
		r.notef("getting the lock took %s", display.Duration(time.Since(start)))
	case errors.Is(err, redlock.ErrTaken) && !errors.Is(err, redlock.ErrNoQuorum) && ctx.Err() == nil:
		r.notef("the lock is busy; gave up after %s", display.Duration(time.Since(start)))
		return nil, exitError{status: int(r.conflictExit)}
	}
	return lease, err
}

func (r *runRequest) lock(ctx context.Context, locker *redlock.Locker, wait time.Duration) (*redlock.Lease, error) {
	switch {
	case r.nonblock:
		return locker.TryLock(ctx)
	case wait == 0:
		return locker.Lock(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	lease, err := locker.Lock(limited)
	answered := errors.Is(err, redlock.ErrTaken) || errors.Is(err, redlock.ErrNoQuorum) && wait >= voteLimit
	if errors.Is(err, context.DeadlineExceeded) && !answered {
		// Like flock, take a lock that is free, however short the wait.
		return locker.TryLock(ctx)
	}
	return lease, err
}

// outwaitGuard tries again while the nodes that a quorum lacks only have to wait
// for their votes. A guard counts from when a client first sees the loss, so a cron
// job that gave up would lose its run however long ago the fail-over was.
func (r *runRequest) outwaitGuard(ctx context.Context, client *redlock.Client, failure error) (*redlock.Lease, error) {
	// A node that loses its data again and again is an outage.
	limit := time.Now().Add(2*r.guard + guardSlack)
	for first := true; time.Now().Before(limit); first = false {
		health, err := client.Health(ctx)
		if err != nil || health.Spare < 0 && !onlyGuarded(health, limit) {
			return nil, failure
		}
		// If the guard has just ended, one more attempt settles it.
		guarded := health.Spare < 0
		if guarded && first {
			warnf("waiting: %s", reason(failure))
		}
		if guarded && pause(ctx, healthPoll) != nil {
			return nil, failure
		}
		lease, err := r.lock(ctx, r.locker(client), min(r.wait, r.guard))
		if !guarded || !errors.Is(err, redlock.ErrNoQuorum) {
			return lease, err
		}
		failure = err
	}
	return nil, failure
}

// onlyGuarded reports whether the nodes whose guards end before the limit would complete a quorum.
func onlyGuarded(health redlock.Health, limit time.Time) bool {
	returning := 0
	for _, node := range health.Nodes {
		if !node.VotesAt.IsZero() && node.VotesAt.Before(limit) {
			returning++
		}
	}
	return health.Spare+returning >= 0
}
