package redlock

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/goredlock/go-redlock/internal/holding"
)

// A Lease is a lock that is held. Unless told [WithoutRenewal], it renews itself until
// it is unlocked or lost. A loss is permanent.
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
			c.unbind(nil)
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

// checkNow locks the hold, which ends it if its time is up, and calls [Lease.check].
func (l *Lease) checkNow() error {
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

// end ends this lease and its contexts. The caller has locked the hold's mutex, and end
// releases it. It reports whether this was the hold's last lease, which ends the hold too.
func (l *Lease) end() (last bool) {
	h := l.hold
	l.ended = cmp.Or(h.cause, errLeaseEnded)
	if h.leases--; h.leases == 0 {
		h.state.End(holding.Unlocked)
	}
	last, contexts := h.leases == 0, h.contexts
	h.unlock()
	for _, c := range contexts {
		if !last && c.lease == l {
			c.unbind(l.ended)
		}
	}
	return last
}
