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

func (r *runRequest) patient(ctx context.Context) bool {
	return ctx.Err() == nil && (r.endless() || !r.nonblock && time.Now().Before(r.deadline))
}

// triesAgain pauses and returns true if a step between the lock and the command met an outage that is to be waited out.
func (r *runRequest) triesAgain(ctx context.Context, err error) bool {
	if !errors.Is(err, redlock.ErrNoQuorum) || !r.patient(ctx) {
		return false
	}
	if r.endless() {
		r.sayWaiting(err)
	}
	return pause(ctx, healthPoll) == nil
}

func (r *runRequest) sayWaiting(cause error) {
	r.saidWaiting.Do(func() { warnf("waiting: %s", reason(cause)) })
}

// outageNotice explains a wait that might otherwise be silent and endless.
func (r *runRequest) outageNotice() redlock.Observer {
	var notice *time.Timer
	return func(_ context.Context, event redlock.Event) {
		switch {
		case event.Kind != redlock.EventAcquire && event.Kind != redlock.EventWait:
			// Only those two come from the goroutine that takes the lock, so notice needs no mutex.
		case event.Kind == redlock.EventAcquire && r.endless() && notice == nil && errors.Is(event.Err, redlock.ErrNoQuorum):
			// The delay spares a notice to a wait that ends soon.
			notice = time.AfterFunc(time.Second, func() { r.sayWaiting(event.Err) })
		case notice != nil && (event.Kind == redlock.EventWait || errors.Is(event.Err, redlock.ErrTaken)):
			notice.Stop()
			notice = nil
		}
	}
}

func (r *runRequest) locker(client *redlock.Client) *redlock.Locker {
	holds := []redlock.Option{redlock.WithMinHold(r.minHold), redlock.WithMaxHold(r.maxHold)}
	switch {
	case r.shared:
		return client.RWMutex(r.names[0], holds...).Reader()
	case r.permits > 0:
		return client.Semaphore(r.names[0], r.permits, append(holds, redlock.WithWeight(r.weight))...)
	case len(r.names) > 1:
		return client.MultiMutex(r.names, holds...)
	default:
		return client.Mutex(r.names[0], holds...)
	}
}

// A grant is a lock with its token, which is 0 unless the lock is exclusive.
type grant struct {
	lease *redlock.Lease
	at    time.Time
	fence int64
}

// enter gets the lock and its token, and is as patient for the one as for the other.
// The caller unlocks the grant's lease, if it has one, even after an error.
func (r *runRequest) enter(ctx context.Context, client *redlock.Client) (grant, error) {
	r.deadline = time.Now().Add(r.wait)
	for wait := r.wait; ; wait = min(r.wait, max(time.Until(r.deadline), time.Nanosecond)) {
		lease, err := r.acquire(ctx, client, wait)
		held := grant{lease: lease, at: time.Now()}
		if err != nil || !r.exclusive() {
			return held, err
		}
		for first := true; first || r.triesAgain(ctx, err); first = false {
			held.fence, err = lease.Fence(ctx)
		}
		if !errors.Is(err, redlock.ErrLost) || !r.patient(ctx) {
			return held, err
		}
		_ = lease.Unlock(ctx) // Nothing has run, so the loss only means another turn.
	}
}

func (r *runRequest) acquire(ctx context.Context, client *redlock.Client, wait time.Duration) (*redlock.Lease, error) {
	start := time.Now()
	lease, err := r.lock(ctx, r.locker(client), wait)
	if errors.Is(err, redlock.ErrNoQuorum) && !r.endless() && r.guard > 0 {
		lease, err = r.outwaitGuard(ctx, client, err)
	}
	switch {
	case err == nil:
		r.notef("getting the lock took %s", display.Duration(time.Since(start)))
	case errors.Is(err, redlock.ErrTaken) && !errors.Is(err, redlock.ErrNoQuorum) && ctx.Err() == nil:
		r.notef("the lock is busy; gave up after %s", display.Duration(time.Since(start)))
		return nil, exitError{status: r.conflictExit}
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
	for time.Now().Before(limit) {
		health, err := client.Health(ctx)
		if err != nil || health.Spare < 0 && !onlyGuarded(health, limit) {
			return nil, failure
		}
		// If the guard has just ended, one more attempt settles it.
		guarded := health.Spare < 0
		if guarded {
			r.sayWaiting(failure)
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
