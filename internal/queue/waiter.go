package queue

import (
	"container/list"
	"context"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/vote"
)

const (
	// Polls also keep a ticket alive, which the nodes drop after 900 ms.
	leastPoll, pollJitter = 350 * time.Millisecond, 200 * time.Millisecond
	// mostTrying bounds how many of a line ask the nodes at once for a shared lock.
	mostTrying = 256
	// mostPolling bounds the polls under way, so that any number of waiters leaves the
	// connections short of a backlog, and renewals on time.
	mostPolling = 256
)

// A Waiter is one call's place in a line.
type Waiter struct {
	// Ticket sorts by time of arrival, and is the same on every node.
	Ticket string

	queues *Queues
	line   *line
	place  *list.Element
	// woken says that it is the waiter's turn, and pollDue that it is only worth a look.
	woken, pollDue chan struct{}
	// poll is when the next look is due, and polling that this attempt is one. Only the waiting call uses them.
	poll    clock.Instant
	polling bool
	// awake is set from a wake-up to the failure of the attempt. The queues' mutex guards it.
	awake bool
}

func waiterAt(place *list.Element) *Waiter { return place.Value.(*Waiter) }

func (w *Waiter) first() bool { return w.place.Prev() == nil }

// signal is called with the mutex held.
func (w *Waiter) signal(channel chan struct{}) {
	w.awake = true
	select {
	case channel <- struct{}{}:
	default:
	}
}

// Wait blocks until it is time for an attempt, and returns the place to ask for.
// It reports false if ctx ends or the queues close.
func (w *Waiter) Wait(ctx context.Context) (store.Place, bool) {
	q := w.queues
	q.mu.Lock()
	if w.first() && !w.awake {
		defer q.clock.AfterFunc(w.poll.Sub(q.clock.Now()), func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			w.signal(w.pollDue)
		}).Stop()
	}
	q.mu.Unlock()
	w.block(ctx)
	w.poll = q.clock.Now().Add(leastPoll + vote.Jitter(pollJitter))

	q.mu.Lock()
	defer q.mu.Unlock()
	calls := 0
	if w.first() {
		calls = w.line.waiters.Len()
	}
	return store.InLine(w.Ticket, calls, q.channel), ctx.Err() == nil && q.life.Err() == nil
}

func (w *Waiter) block(ctx context.Context) {
	var polls chan struct{} // nil until a poll is due
	for {
		select {
		case <-w.pollDue:
			polls = w.queues.polling
			continue
		case polls <- struct{}{}:
			w.polling = true
		case <-w.woken:
		case <-ctx.Done():
		case <-w.queues.life.Done():
		}
		return
	}
}

// endAttempt lets another waiter poll.
func (w *Waiter) endAttempt() {
	if w.polling {
		w.polling = false
		<-w.queues.polling
	}
}

// Failed records why an attempt failed. Unless it is negative, retry is when the obstacle expires.
func (w *Waiter) Failed(reason error, retry time.Duration) {
	w.endAttempt()
	if retry >= 0 {
		// A key lives through its last millisecond.
		w.poll = timing.Earlier(w.poll, w.queues.clock.Now().Add(retry+time.Millisecond))
	}
	w.queues.mu.Lock()
	defer w.queues.mu.Unlock()
	w.line.reason, w.awake = reason, len(w.woken)+len(w.pollDue) > 0
}

// Reason returns why the line's last attempt failed, or nil if none has.
func (w *Waiter) Reason() error {
	w.queues.mu.Lock()
	defer w.queues.mu.Unlock()
	return w.line.reason
}

// Leave gives up the place, and passes the turn on.
func (w *Waiter) Leave(won bool) {
	w.endAttempt()
	q := w.queues
	q.mu.Lock()
	defer q.mu.Unlock()
	if next := w.place.Next(); w.first() && next != nil {
		waiterAt(next).signal(waiterAt(next).woken)
	}
	q.remove(w)
	if !won || w.line.key.Kind == store.Exclusive {
		return
	}
	// There may be room for more. Each winner wakes two, so that many enter in few rounds.
	extra, place := 2, w.line.waiters.Front()
	for seen := 0; place != nil && extra > 0 && seen < mostTrying; seen, place = seen+1, place.Next() {
		if other := waiterAt(place); !other.awake {
			other.signal(other.woken)
			extra--
		}
	}
}
