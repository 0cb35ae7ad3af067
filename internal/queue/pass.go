package queue

import (
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/holding"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A Grant is a vote that was won. For a moment it can serve one call after another.
type Grant struct {
	Value string
	// Start is when the vote began, and PassUntil when the grant may no longer be passed on.
	Start, PassUntil clock.Instant
	// Yes voted for it, and Touched may have the value.
	Yes, Touched vote.Set
}

// Settings are equal, as is the [Key], for calls that one grant can serve.
type Settings struct {
	holding.Terms
	MinHold time.Duration
	Label   string
}

// Pass gives a grant whose lease has ended to the next call in line, and reports whether one
// took it. That call must hold or release the lock.
func (q *Queues) Pass(key Key, settings Settings, grant Grant) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	line := q.lines[key]
	if line == nil || q.life.Err() != nil {
		return false
	}
	place := line.waiters.Front()
	// Several calls may ask for permits at once. For a mutex, none goes before the first.
	for key.Kind != store.Exclusive && place != nil && waiterAt(place).asking {
		place = place.Next()
	}
	if place == nil || waiterAt(place).asking || waiterAt(place).Settings != settings {
		return false
	}
	w := waiterAt(place)
	w.passed, w.asking = &grant, true
	w.signal(w.woken)
	return true
}

// Released says that the release of a lock which this client held is on its way to the nodes.
func (q *Queues) Released(key Key) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if line := q.lines[key]; line != nil {
		line.resume()
		q.dropIfIdle(line)
	}
}

// pause keeps a line from asking the nodes while its own client has a grant that may be
// passed on: a call that is waiting for their answer could not take it. The mutex is held.
func (q *Queues) pause(line *line, length time.Duration) {
	if line.paused {
		return
	}
	line.stopTimer()
	var timer clock.Timer
	timer = q.clock.AfterFunc(length, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if line.timer == timer {
			line.contended = false
			line.resume()
			q.dropIfIdle(line)
		}
	})
	line.paused, line.timer = true, timer
}

func (l *line) resume() {
	if l.paused && l.waiters.Len() > 0 {
		first := waiterAt(l.waiters.Front())
		first.signal(first.woken)
	}
	l.paused = false
}

func (l *line) stopTimer() {
	if l.timer != nil {
		l.timer.Stop()
		l.timer = nil
	}
}
