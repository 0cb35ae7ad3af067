package redlock

import (
	"context"

	"github.com/goredlock/go-redlock/internal/store"
)

// A Locker takes one lock. It holds no state, so it is cheap to make and may be
// shared: each call competes with every other, in this process or elsewhere.
//
// After an error nothing is held. What some nodes had granted is rolled back,
// whatever the context says.
type Locker struct {
	client   *Client
	settings *settings
	names    []string
	oneName  [1]string // spares most locks an allocation
	claim    store.Claim
	detached string // the value to take over, in a Locker that Resume made
	err      error  // what is wrong with the arguments
}

// Lock waits for the lock until ctx ends. Waiters are served in order of arrival, with
// two exceptions. For 5 ms after a client wins the lock, its own waiting calls go first. And a
// waiter that is slow to take its turn may be overtaken, until it has waited for 0.7 s.
//
// Lock waits out any fault, unless the set-up has never worked for this client, as
// with a mistyped password.
//
// The lease outlives ctx, and must be unlocked.
func (l *Locker) Lock(ctx context.Context) (*Lease, error) { return l.acquire(ctx, true) }

// TryLock is [Locker.Lock] without the wait: it returns [ErrTaken] or
// [ErrNoQuorum] instead. It does not jump the queue.
func (l *Locker) TryLock(ctx context.Context) (*Lease, error) { return l.acquire(ctx, false) }

// Do waits for the lock, runs work, and unlocks. It is [Locker.Lock], then [Lease.Do].
func (l *Locker) Do(ctx context.Context, work func(context.Context) error) error {
	if work == nil {
		return errNoFunction
	}
	lease, err := l.Lock(ctx)
	if err != nil {
		return err
	}
	return lease.Do(ctx, work)
}

func (l *Locker) acquire(ctx context.Context, wait bool) (lease *Lease, err error) {
	if err := l.invalid(); err != nil {
		return nil, err
	}
	c := l.client
	if c.config.observer != nil {
		start := c.now()
		defer func() { l.observe(ctx, EventWait, start, err) }()
	}
	if err := l.enter(ctx); err != nil {
		return nil, err
	}
	defer c.holds.busy.Done()
	if lease, err := l.reenter(ctx); lease != nil || err != nil {
		return lease, err
	}
	a := newAcquisition(l)
	switch {
	case wait && l.settings.polls:
		return a.poll(ctx)
	case wait:
		return a.wait(ctx)
	}
	return a.try(ctx, mostSplits)
}

// invalid returns what is wrong with the lock's arguments, or nil.
func (l *Locker) invalid() error {
	if l == nil || l.client == nil { // The first is that of a zero RWMutex or Election.
		return errZeroValue
	}
	return l.err
}

// enter registers a call that is about to take the lock.
func (l *Locker) enter(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return interrupted(ctx, nil)
	case !l.client.holds.enter():
		return ErrClosed
	}
	return nil
}

func (l *Locker) fail(reason, detail error) error {
	return newError(reason, detail, l.names...)
}
