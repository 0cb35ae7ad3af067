package redlock

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/goredlock/go-redlock/internal/holding"
)

// A Lease is a lock that is held. It renews itself until it is unlocked or lost,
// and a loss is permanent.
type Lease struct {
	hold *hold
	// values is the context that took the lock.
	values context.Context
	// context is made on demand.
	context atomic.Pointer[leaseContext]

	// ended is why this lease's contexts ended, once it is unlocked. The hold's mutex guards it.
	ended error
}

// Context returns a context that ends when the lease does, and so before anyone
// else can enter. Its [context.Cause] matches [ErrLost] after a loss and
// [ErrClosed] at shutdown. It has the values of the context that took the lock.
func (l *Lease) Context() context.Context {
	if l.hold == nil {
		ctx, cancel := context.WithCancelCause(context.Background())
		cancel(errZeroValue)
		return ctx
	}
	if l.context.Load() == nil {
		if c, _ := l.bind(context.WithoutCancel(l.values)); !l.context.CompareAndSwap(nil, c) {
			c.unbind()
		}
	}
	return l.context.Load()
}

// Until returns when the lease ends unless it is renewed. It may be lost sooner,
// as when the host is suspended: ask the context whether it is still held.
func (l *Lease) Until() time.Time {
	if l.hold == nil {
		return time.Time{}
	}
	l.hold.mu.Lock()
	defer l.hold.mu.Unlock()
	return l.hold.state.Until().Mono
}

// valid is [Lease.check] on a hold that is not locked.
func (l *Lease) valid() error {
	l.hold.lock()
	err := l.check()
	l.hold.unlock()
	return err
}

// check returns why the lease is no longer held. The hold is locked.
func (l *Lease) check() error {
	if l.ended != nil {
		return errUnlocked
	}
	return l.hold.err
}

// end ends this lease and its contexts, and unlocks the hold, which is locked. It
// reports whether this was the hold's last lease, which ends the hold too.
func (l *Lease) end() (last bool) {
	h := l.hold
	l.ended = cmp.Or(h.cause, causeUnlocked)
	h.leases--
	last = h.leases == 0
	var contexts []*leaseContext
	if last {
		h.state.End(holding.Unlocked)
	} else {
		contexts = h.takeContexts(func(c *leaseContext) bool { return c.lease == l })
	}
	h.unlock()
	for _, c := range contexts {
		c.cancel(l.ended)
	}
	return last
}
