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
	// overdueAfter is how long a call waits before no other may overtake it.
	overdueAfter = 700 * time.Millisecond
)

// A Waiter is one call's place in a line.
type Waiter struct {
	// Ticket sorts by time of arrival, and is the same on every node.
	Ticket   string
	Settings Settings

	// arrival is the ticket's time, and joined is the same moment on the client's clock.
	arrival time.Duration
	joined  clock.Instant
	queues  *Queues
	line    *line
	place   *list.Element
	// woken says that it is the waiter's turn, and pollDue that it is only worth a look.
	woken, pollDue chan struct{}
	// poll is when the next look is due, and polling that this attempt is one. Only the waiting call uses them.
	poll    clock.Instant
	polling bool

	// The queues' mutex guards the rest. awake is set from a wake-up to the failure of
	// the attempt, asking from when the call has its turn, and refused once an attempt has failed.
	awake, asking, refused bool
	passed                 *Grant
	// standingBy rings if the waiter ahead has had its time.
	standingBy clock.Timer
}

// A Turn is what a waiter is to do next.
type Turn struct {
	// Passed, unless it is nil, is a grant that the call must hold or release.
	Passed *Grant
	// Over says that the context has ended, or the queues have closed.
	Over bool
	// Place is what to ask the nodes for.
	Place store.Place
	// Overdue says that the call has waited too long to be overtaken, or to give way.
	Overdue bool
}

func waiterAt(place *list.Element) *Waiter { return place.Value.(*Waiter) }

func (w *Waiter) first() bool { return w.place.Prev() == nil }

// leads reports whether it is for this waiter to ask the nodes.
func (w *Waiter) leads() bool { return w.first() && !w.line.paused }

// signal is called with the mutex held.
func (w *Waiter) signal(channel chan struct{}) {
	w.awake = true
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (w *Waiter) pollNow() {
	w.queues.mu.Lock()
	defer w.queues.mu.Unlock()
	w.signal(w.pollDue)
}

func (w *Waiter) stopStandingBy() {
	if w.standingBy != nil {
		w.standingBy.Stop()
		w.standingBy = nil
	}
}

// Wait blocks until the waiter has a turn.
func (w *Waiter) Wait(ctx context.Context) Turn {
	q := w.queues
	q.mu.Lock()
	if w.leads() && !w.awake {
		defer q.clock.AfterFunc(w.poll.Sub(q.clock.Now()), w.pollNow).Stop()
	}
	q.mu.Unlock()
	w.block(ctx)
	turn, now := Turn{Over: ctx.Err() != nil || q.life.Err() != nil}, q.clock.Now()
	waited := now.Sub(w.joined)
	w.poll, turn.Overdue = now.Add(leastPoll+vote.Jitter(pollJitter)), waited >= overdueAfter

	q.mu.Lock()
	defer q.mu.Unlock()
	w.stopStandingBy()
	calls := 0
	if w.first() {
		calls = w.line.waiters.Len()
	}
	turn.Passed, w.asking = w.passed, true
	turn.Place = store.InLine(w.Ticket, calls, q.patience(), w.arrival+waited-overdueAfter, q.channel)
	return turn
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
	w.asking, w.refused, w.passed = false, true, nil
}

// Reason returns why the line's last attempt failed, or nil if none has.
func (w *Waiter) Reason() error {
	w.queues.mu.Lock()
	defer w.queues.mu.Unlock()
	return w.line.reason
}

// Leave gives up the place without the lock, and passes the turn on.
func (w *Waiter) Leave() {
	w.endAttempt()
	w.queues.mu.Lock()
	defer w.queues.mu.Unlock()
	w.leave()
}

func (w *Waiter) leave() {
	if next := w.place.Next(); w.leads() && next != nil {
		waiterAt(next).signal(waiterAt(next).woken)
	}
	w.queues.remove(w)
}

// Won gives up the place for a grant that may be passed on until then.
func (w *Waiter) Won(passUntil clock.Instant) {
	w.endAttempt()
	q := w.queues
	q.mu.Lock()
	defer q.mu.Unlock()
	// After a share that the nodes have granted, there may be another.
	noRoom := w.line.key.Kind == store.Exclusive || w.passed != nil
	if left := passUntil.Sub(q.clock.Now()); noRoom && left > 0 {
		q.pause(w.line, left)
		w.line.contended = w.refused || w.passed != nil
	}
	if w.leave(); noRoom {
		return
	}
	// Each winner wakes two, so that many enter in few rounds.
	extra, place := 2, w.line.waiters.Front()
	for seen := 0; place != nil && extra > 0 && seen < mostTrying; seen, place = seen+1, place.Next() {
		if other := waiterAt(place); !other.awake {
			other.signal(other.woken)
			extra--
		}
	}
}
