package redlock

import (
	"context"
	"sync"
)

// mostCallbacks bounds what waits for a logger or an observer that is stuck.
const mostCallbacks = 1 << 16

// A callbackQueue runs a user's code on a goroutine of its own, in order, so that however
// slow it is, it holds up no connection, timer or context. What does not fit is dropped.
type callbackQueue struct {
	mu      sync.Mutex
	waiting []func()
	idle    chan struct{} // nil while nothing runs; closed when the goroutine ends
}

func (q *callbackQueue) post(call func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) < mostCallbacks {
		q.waiting = append(q.waiting, call)
	}
	if q.idle == nil {
		q.idle = make(chan struct{})
		go q.deliver()
	}
}

func (q *callbackQueue) deliver() {
	for calls := q.take(); len(calls) > 0; calls = q.take() {
		for _, call := range calls {
			call()
		}
	}
}

func (q *callbackQueue) take() (calls []func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if calls, q.waiting = q.waiting, nil; len(calls) == 0 {
		close(q.idle)
		q.idle = nil
	}
	return calls
}

// drain waits until all has been delivered, or ctx ends.
func (q *callbackQueue) drain(ctx context.Context) {
	q.mu.Lock()
	idle := q.idle
	q.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}
