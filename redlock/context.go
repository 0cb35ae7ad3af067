package redlock

import (
	"cmp"
	"context"
	"slices"
)

// A leaseContext ends with its parent or with its lease.
type leaseContext struct {
	context.Context
	cancel context.CancelCauseFunc
	lease  *Lease
}

type leaseKey struct{}

func leaseContextOf(ctx context.Context) *leaseContext {
	c, _ := ctx.Value(leaseKey{}).(*leaseContext)
	return c
}

// bind returns a new context of the lease, and why the lease is over if it is.
func (l *Lease) bind(parent context.Context) (*leaseContext, error) {
	h, c := l.hold, &leaseContext{lease: l}
	c.Context, c.cancel = context.WithCancelCause(parent)
	h.lock()
	h.state.Watch()
	h.noteEnd()
	cause, err := cmp.Or(l.ended, h.cause), l.check()
	if cause == nil {
		h.contexts = append(h.contexts, c)
	}
	h.unlock()
	if cause != nil {
		c.cancel(cause)
	}
	return c, err
}

// unbind ends a context before its hold. It stays listed until then, so that no release can come first.
func (c *leaseContext) unbind(cause error) {
	c.cancel(cause)
	h := c.lease.hold
	h.lock()
	defer h.unlock()
	h.contexts = slices.DeleteFunc(slices.Clone(h.contexts), func(other *leaseContext) bool { return other == c })
}

func (c *leaseContext) Err() error {
	c.checkTime()
	return c.Context.Err()
}

func (c *leaseContext) Done() <-chan struct{} {
	c.checkTime()
	return c.Context.Done()
}

// checkTime ends the context if its lease, or one that it was taken under, has run
// out unnoticed, as happens while a host is suspended.
func (c *leaseContext) checkTime() {
	for outer := c; outer != nil && c.Context.Err() == nil; outer = leaseContextOf(outer.Context) {
		_ = outer.lease.checkNow()
	}
}

func (c *leaseContext) Value(key any) any {
	if key == (leaseKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// FromContext returns the innermost lease that ctx comes from, by way of
// [Locker.Do] or [Lease.Context], or nil.
func FromContext(ctx context.Context) *Lease {
	if c := leaseContextOf(ctx); c != nil {
		return c.lease
	}
	return nil
}
