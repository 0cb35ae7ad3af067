package redlock

import (
	"context"
	"errors"
	"slices"
)

var (
	errHeldHere      = errors.New("the context already holds it, and would wait for itself; see WithReentry")
	errHeldOtherwise = errors.New("the context already holds it in another mode, or holds only some of the names or permits")
)

// reenter looks for this lock among the leases that ctx carries. It returns
// neither a lease nor an error if the lock has to be taken on the nodes.
func (l *Locker) reenter(ctx context.Context) (*Lease, error) {
	for outer := leaseContextOf(ctx); outer != nil; outer = leaseContextOf(outer.Context) {
		h := outer.lease.hold
		if h.client != l.client {
			continue
		}
		shared := 0
		for _, name := range l.names {
			if _, found := slices.BinarySearch(h.names, name); found {
				shared++
			}
		}
		if shared == 0 {
			continue
		}
		if lease, err := outer.lease.share(ctx, l, shared == len(l.names)); lease != nil || err != nil {
			return lease, err
		}
	}
	return nil, nil
}

// share gives out another lease on the same hold, to a lock whose names it has some or all of.
func (l *Lease) share(ctx context.Context, to *Locker, hasAll bool) (*Lease, error) {
	h := l.hold
	h.lock()
	defer h.unlock()
	switch {
	case l.ended != nil:
		return nil, nil
	case h.err != nil && to.settings.reentrant:
		return nil, h.err
	case h.err != nil:
		return nil, nil
	case !hasAll || to.claim.Kind != h.claim.Kind || to.settings.weight > h.settings.weight:
		return nil, to.fail(ErrInvalid, errHeldOtherwise)
	case !to.settings.reentrant:
		return nil, to.fail(ErrInvalid, errHeldHere)
	}
	h.leases++
	return &Lease{hold: h, values: ctx}, nil
}
