package redlockgocron

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// ErrNotLeader is what [Elector.IsLeader] returns on a host that must skip its jobs.
var ErrNotLeader = errors.New("redlockgocron: this host is not the leader")

// An Elector is a gocron.Elector. Its leader is the holder of a mutex, and stays so
// until it closes, dies or loses the lock.
//
// A host that takes over runs nothing for [DefaultMinHold], in which its clock may
// reach a tick that the last leader has run. So a change of leader can skip a tick.
type Elector struct {
	stop        context.CancelFunc
	tried, done chan struct{}

	mu      sync.Mutex
	lease   *redlock.Lease
	from    time.Time // when this term's jobs may start
	lastRun time.Time
	err     error // of the last try
}

// NewElector runs for the election of this name, in the background, until [Elector.Close].
func NewElector(client *redlock.Client, name string, options ...redlock.Option) *Elector {
	ctx, stop := context.WithCancel(context.Background())
	e := &Elector{stop: stop, tried: make(chan struct{}), done: make(chan struct{})}
	go e.campaign(ctx, client.Mutex(name, options...))
	return e
}

// IsLeader returns nil if this host is to run a job now. It waits for the outcome of
// the first try only, so that a job which starts immediately has a leader.
func (e *Elector) IsLeader(ctx context.Context) error {
	select {
	case <-e.tried:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	if e.lease == nil || e.lease.Context().Err() != nil || now.Before(e.from) {
		return errors.Join(ErrNotLeader, e.err)
	}
	e.lastRun = now
	return nil
}

// Close resigns. Call it once the scheduler has shut down, and before the client
// closes. It waits until the last job's start is [DefaultMinHold] ago, and always returns nil.
func (e *Elector) Close() error {
	e.stop()
	<-e.done
	return nil
}

func (e *Elector) campaign(ctx context.Context, mutex *redlock.Locker) {
	defer close(e.done)
	lease, err := mutex.TryLock(ctx)
	e.record(lease, 0, err)
	close(e.tried)
	for {
		if lease != nil {
			e.lead(ctx, lease)
		}
		// Lock sits out an outage, so what it returns is for the set-up or the end.
		lease, err = mutex.Lock(ctx)
		if e.record(lease, DefaultMinHold, err); err != nil && !pause(ctx, err) {
			return
		}
	}
}

// pause waits before another try, and reports whether one can succeed.
func pause(ctx context.Context, err error) bool {
	if errors.Is(err, redlock.ErrClosed) || errors.Is(err, redlock.ErrInvalid) {
		return false
	}
	select {
	case <-time.After(time.Second):
		return true
	case <-ctx.Done():
		return false
	}
}

func (e *Elector) record(lease *redlock.Lease, delay time.Duration, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.lease, e.from, e.err = lease, time.Now().Add(delay), err
}

func (e *Elector) lead(ctx context.Context, lease *redlock.Lease) {
	select {
	case <-ctx.Done():
	case <-lease.Context().Done():
	}
	e.mu.Lock()
	e.lease = nil
	lastRun := e.lastRun
	e.mu.Unlock()
	// A host that starts up and finds the lock free leads at once.
	time.Sleep(time.Until(lastRun.Add(DefaultMinHold)))
	_ = lease.Unlock(ctx) // At worst it expires.
}
