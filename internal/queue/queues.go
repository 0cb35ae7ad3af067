// Package queue is a client's side of waiting. Calls that wait for the same lock
// stand in one line, and only the first of them (or few, for a shared lock) asks
// the nodes. It decides who tries next, never who holds a lock.
package queue

import (
	"container/list"
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
)

// A Key is equal for calls that the nodes would answer alike.
type Key struct {
	Kind   store.Kind
	Names  string
	TTL    time.Duration
	Weight int
}

// A Node delivers a channel's messages, as [transport.Link.Subscribe] does.
type Node interface {
	Subscribe(ctx context.Context, channel string, message func(string)) error
}

// Queues holds one client's lines. It is safe for concurrent use.
type Queues struct {
	nodes       []Node
	clock       clock.Clock
	roundTrip   func() time.Duration
	id, channel string
	life        context.Context
	close       context.CancelFunc
	listeners   sync.WaitGroup
	polling     chan struct{} // has an entry for each poll that is under way
	occupied    atomic.Bool   // spares an uncontended lock the mutex

	mu          sync.Mutex
	lines       map[Key]*line
	tickets     map[string]*Waiter
	lastTicket  int64
	unsubscribe context.CancelFunc // set while subscribed
	linger      clock.Timer
}

type line struct {
	key     Key
	waiters list.List
	// reason is why the last attempt of any of them failed.
	reason error
	// paused is set while the line waits for a grant to be passed on, and contended if that grant had to be waited for.
	// Either keeps an empty line, so that the next call does not try as a newcomer. The timer ends both.
	paused, contended bool
	timer             clock.Timer
}

// New returns queues with nobody in them, which hear wake-ups from these nodes.
// roundTrip returns how long a quorum of them usually takes to answer.
func New(nodes []Node, c clock.Clock, prefix string, roundTrip func() time.Duration) *Queues {
	q := &Queues{nodes: nodes, roundTrip: roundTrip, polling: make(chan struct{}, mostPolling), clock: c, id: rand.Text()[:16]}
	q.channel = store.WakeChannel(prefix, q.id)
	q.life, q.close = context.WithCancel(context.Background())
	return q
}

// Occupied reports whether there is any line. It is quicker than the other methods.
func (q *Queues) Occupied() bool { return q.occupied.Load() }

// HasLine reports whether a call with this key is to join a line before it tries for the lock.
func (q *Queues) HasLine(key Key) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.lines[key] != nil
}

// Join puts a call at the back of its line. It came at arrival, counted from the Unix
// epoch. reason is why it has to wait, or nil if it has not tried. The caller must end with [Waiter.Won] or [Waiter.Leave].
func (q *Queues) Join(key Key, settings Settings, arrival time.Duration, reason error) *Waiter {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lines == nil {
		q.lines, q.tickets = map[Key]*line{}, map[string]*Waiter{}
		q.occupied.Store(true)
		q.listen()
	}
	if q.lines[key] == nil {
		q.lines[key] = &line{key: key, reason: reason}
	}
	if q.lastTicket-arrival.Microseconds() > time.Second.Microseconds() {
		q.lastTicket = 0 // The clock was wrong, and has been set back.
	}
	q.lastTicket = max(q.lastTicket+1, arrival.Microseconds())
	w := &Waiter{
		Ticket: store.TicketTime(q.lastTicket) + q.id, Settings: settings, queues: q, line: q.lines[key], arrival: arrival, joined: q.clock.Now(),
		woken: make(chan struct{}, 1), pollDue: make(chan struct{}, 1),
	}
	w.place = w.line.waiters.PushBack(w)
	q.tickets[w.Ticket] = w
	if w.leads() {
		w.signal(w.pollDue)
	}
	return w
}

// WakeAll has the first of each line try again.
func (q *Queues) WakeAll() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, line := range q.lines {
		if line.waiters.Len() > 0 && !line.paused { // A paused line is about to try anyway.
			w := waiterAt(line.waiters.Front())
			w.signal(w.pollDue)
		}
	}
}

// Close ends every wait, now and later, and the subscriptions.
func (q *Queues) Close() {
	q.mu.Lock()
	q.close()
	if q.linger != nil {
		q.linger.Stop()
	}
	q.mu.Unlock()
	q.listeners.Wait()
}

func (q *Queues) remove(w *Waiter) {
	w.line.waiters.Remove(w.place)
	delete(q.tickets, w.Ticket)
	w.stopStandingBy()
	q.dropIfIdle(w.line)
}

func (q *Queues) dropIfIdle(line *line) {
	if line.waiters.Len() > 0 || line.paused || line.contended {
		return
	}
	line.stopTimer()
	if delete(q.lines, line.key); len(q.lines) == 0 {
		q.lines, q.tickets = nil, nil // Maps never shrink.
		q.occupied.Store(false)
		q.stopListeningSoon()
	}
}
