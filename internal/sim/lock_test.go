package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// A lock is what a host asks for.
type lock struct {
	names []string // sorted
	mode  redlock.Mode
	// weight is how many of the permits it takes.
	permits, weight int
}

var (
	mutexA     = lock{names: []string{"a"}, mode: redlock.Exclusive}
	mutexB     = lock{names: []string{"b"}, mode: redlock.Exclusive}
	mutexAB    = lock{names: []string{"a", "b"}, mode: redlock.Exclusive}
	readerA    = lock{names: []string{"a"}, mode: redlock.Read}
	semaphoreA = lock{names: []string{"a"}, mode: redlock.Permit, permits: 2, weight: 1}
)

// weighted takes some of five permits.
func weighted(weight int) lock {
	return lock{names: []string{"a"}, mode: redlock.Permit, permits: 5, weight: weight}
}

func (l lock) String() string {
	if l.weight > 1 {
		return fmt.Sprintf("%v%v of weight %d", l.mode, l.names, l.weight)
	}
	return fmt.Sprint(l.mode, l.names)
}

func (l lock) meets(other lock) bool {
	return slices.ContainsFunc(l.names, func(name string) bool { return slices.Contains(other.names, name) })
}

func (h *host) locker(l lock, options ...redlock.Option) *redlock.Locker {
	switch {
	case l.mode == redlock.Read:
		return h.client.RWMutex(l.names[0], options...).Reader()
	case l.mode == redlock.Permit:
		return h.client.Semaphore(l.names[0], l.permits, append(slices.Clip(options), redlock.WithWeight(l.weight))...)
	case len(l.names) > 1:
		return h.client.MultiMutex(l.names, options...)
	}
	return h.client.Mutex(l.names[0], options...)
}

// A holding is a lease whose every use goes into the history.
type holding struct {
	*tenure
	host  *host
	lease *redlock.Lease
}

// lock returns nil if the lock is not had in time, as do the other ways to take one.
func (h *host) lock(ctx context.Context, l lock, patience time.Duration, options ...redlock.Option) *holding {
	ctx, cancel := h.withTimeout(ctx, patience)
	defer cancel()
	lease, err := h.locker(l, options...).Lock(ctx)
	return h.took(tenure{lock: l, way: byLock}, lease, err)
}

func (h *host) tryLock(ctx context.Context, l lock, options ...redlock.Option) *holding {
	lease, err := h.locker(l, options...).TryLock(ctx)
	return h.took(tenure{lock: l, way: byTryLock}, lease, err)
}

func (h *host) resume(ctx context.Context, l lock, handOver string) *holding {
	lease, err := h.client.Resume(ctx, handOver)
	return h.took(tenure{lock: l, way: byResume, handOver: handOver}, lease, err)
}

func (h *holding) reenter() *holding {
	lease, err := h.host.locker(h.lock).TryLock(h.lease.Context())
	return h.host.took(tenure{lock: h.lock, way: byReentry, holder: h.holder}, lease, err)
}

func (h *host) took(t tenure, lease *redlock.Lease, err error) *holding {
	if !h.world.succeeded(err, "%v asks for %v by %v", h, t.lock, t.way) {
		return nil
	}
	h.knowsFounding.Store(true)
	t.list, t.pastGuard = h.list, time.Duration(lease.Until().UnixNano())-h.Now().Wall > h.world.guard
	t.passed = t.way == byLock && h.lastUntil.Swap(lease.Until().UnixNano()) == lease.Until().UnixNano()
	held := &holding{tenure: &t, host: h, lease: lease}
	h.world.grant(held)
	return held
}

// valid reports whether the holder would go on working. One that never pauses may rely on Done alone.
func (h *holding) valid() bool {
	ctx := h.lease.Context()
	select {
	case <-ctx.Done():
		return false
	default:
		return !h.host.everPaused() || ctx.Err() == nil
	}
}

// keep works under the lock for d, or until the lease or ctx ends.
func (h *holding) keep(ctx context.Context, d time.Duration) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.lease.Context(), cancel)()
	h.host.sleep(ctx, d)
	h.host.world.observe()
}

func (h *holding) succeeded(err error, call string) bool {
	return h.host.world.succeeded(err, "%v calls %s on lease %d", h.host, call, h.holder)
}

func (h *holding) unlock() {
	h.host.world.observe()
	h.succeeded(h.lease.Unlock(context.Background()), "Unlock")
}

func (h *holding) extend(ctx context.Context) { h.succeeded(h.lease.Extend(ctx), "Extend") }

func (h *holding) detach(ctx context.Context) (handOver string, ok bool) {
	handOver, err := h.lease.Detach(ctx)
	return handOver, h.succeeded(err, "Detach")
}

func (h *holding) fence(ctx context.Context) {
	if h.mode != redlock.Exclusive {
		return
	}
	wall := h.host.Now().Wall
	if value, err := h.lease.Fence(ctx); h.succeeded(err, "Fence") {
		h.host.world.update(func(now time.Duration) {
			h.tokens = append(h.tokens, token{value: value, clock: wall.Microseconds(), at: now})
		})
	}
}
