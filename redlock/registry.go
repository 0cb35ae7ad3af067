package redlock

import (
	"maps"
	"slices"
	"sync"
)

// A registry is what a client must see to before it closes: its live holds, and
// the calls that are taking locks.
type registry struct {
	busy sync.WaitGroup // counts both

	mu    sync.Mutex
	holds map[*hold]struct{}
	idle  chan struct{} // made when the registry closes, and closed once it is not busy
}

// enter counts a call until it calls busy.Done, unless the registry is closed.
func (r *registry) enter() bool { return r.add(nil) }

// add lists a hold, unless the registry is closed.
func (r *registry) add(h *hold) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle != nil {
		return false
	}
	if r.busy.Add(1); h != nil {
		r.holds[h] = struct{}{}
	}
	return true
}

func (r *registry) remove(h *hold) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.holds, h)
	r.busy.Done()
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

// close refuses new calls and holds, and returns a channel that is closed when none is left.
func (r *registry) close() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle == nil {
		r.idle = make(chan struct{})
		go func() {
			r.busy.Wait()
			close(r.idle)
		}()
	}
	return r.idle
}
