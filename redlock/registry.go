package redlock

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// A registry is what a client must see to before it closes: its live holds, and
// the calls that are taking locks.
type registry struct {
	// open ends when the registry closes.
	open context.Context
	stop context.CancelFunc
	idle chan struct{} // closed once the registry is closed, with no hold or call left

	mu     sync.Mutex
	holds  map[*hold]struct{}
	calls  int
	closed bool
}

func newRegistry() *registry {
	r := &registry{idle: make(chan struct{}), holds: map[*hold]struct{}{}}
	r.open, r.stop = context.WithCancel(context.Background())
	return r
}

// enter counts a call until it leaves, unless the registry is closed.
func (r *registry) enter() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.calls++
	}
	return !r.closed
}

func (r *registry) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls--
	r.signal()
}

// add lists a hold, unless the registry is closed.
func (r *registry) add(h *hold) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.holds[h] = struct{}{}
	}
	return !r.closed
}

func (r *registry) remove(h *hold) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.holds, h)
	r.signal()
}

func (r *registry) all() []*hold {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.holds))
}

func (r *registry) empty() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.holds) == 0
}

func (r *registry) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.closed = true
		r.stop()
		r.signal()
	}
}

func (r *registry) isClosed() bool { return r.open.Err() != nil }

func (r *registry) signal() {
	if r.closed && r.calls+len(r.holds) == 0 {
		close(r.idle)
	}
}

// awaitIdle reports whether a closed registry emptied before ctx ended.
func (r *registry) awaitIdle(ctx context.Context) bool {
	select {
	case <-r.idle:
	case <-ctx.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls+len(r.holds) == 0
}
