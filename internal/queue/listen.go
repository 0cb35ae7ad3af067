package queue

import (
	"context"
	"time"

	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/transport"
)

const (
	// linger keeps the subscriptions for the next wait, which under contention is never far.
	linger = 2 * time.Second
	// A denied subscription is retried seldom, since each try enters the server's ACL log.
	resubscribeAfter, resubscribeDeniedAfter = time.Second, time.Minute
)

// listen subscribes on every node, unless it has. The mutex is held.
func (q *Queues) listen() {
	if q.unsubscribe != nil || q.life.Err() != nil {
		return
	}
	var ctx context.Context
	ctx, q.unsubscribe = context.WithCancel(q.life)
	for _, node := range q.nodes {
		q.listeners.Go(func() { q.subscribe(ctx, node) })
	}
}

func (q *Queues) subscribe(ctx context.Context, node Node) {
	for {
		pause := resubscribeAfter
		if transport.Misconfigured(node.Subscribe(ctx, q.channel, q.hear)) {
			pause = resubscribeDeniedAfter
		}
		if timing.Sleep(ctx, q.clock, pause, nil) != nil {
			return
		}
	}
}

func (q *Queues) hear(message string) {
	if message == "" { // A release may have come just before the subscription.
		q.WakeAll()
		return
	}
	ticket, standBy := store.ReadWakeUp(message)
	q.mu.Lock()
	defer q.mu.Unlock()
	switch w := q.tickets[ticket]; {
	case w == nil:
	case !standBy:
		w.signal(w.woken)
	case w.standingBy == nil:
		w.standingBy = q.clock.AfterFunc(q.patience(), w.pollNow)
	}
}

// patience is how long a waiter that has been woken has, to take a lock that is free, before this client's may.
func (q *Queues) patience() time.Duration { return 3*q.roundTrip() + 2*time.Millisecond }

// stopListeningSoon is called with the mutex held.
func (q *Queues) stopListeningSoon() {
	switch {
	case q.life.Err() != nil:
	case q.linger == nil:
		q.linger = q.clock.AfterFunc(linger, q.stopListening)
	default:
		q.linger.Reset(linger)
	}
}

func (q *Queues) stopListening() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lines == nil && q.unsubscribe != nil {
		q.unsubscribe()
		q.unsubscribe = nil
	}
}
