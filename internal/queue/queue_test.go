package queue

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
)

var (
	mutexKey  = Key{Kind: store.Exclusive, Names: "a"}
	readerKey = Key{Kind: store.Read, Names: "a"}
	errBusy   = errors.New("busy")
)

// A fakeNode delivers what is published to it, and counts its subscribers.
type fakeNode struct {
	messages    chan string
	subscribers atomic.Int32
}

func (n *fakeNode) Subscribe(ctx context.Context, _ string, message func(string)) error {
	n.subscribers.Add(1)
	defer n.subscribers.Add(-1)
	for {
		select {
		case text := <-n.messages:
			message(text)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func withQueues(t *testing.T, test func(*testing.T, *Queues, *fakeNode)) {
	synctest.Test(t, func(t *testing.T) {
		node := &fakeNode{messages: make(chan string)}
		q := New([]Node{node}, clock.Real{}, "", func() time.Duration { return time.Millisecond })
		defer q.Close()
		test(t, q, node)
	})
}

// waitTime returns how long the waiter is kept from its next attempt, up to an hour.
func waitTime(t *testing.T, w *Waiter) time.Duration {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	began := time.Now()
	w.Wait(ctx)
	return time.Since(began)
}

// refused joins a line as its first, and fails its first attempt.
func refused(t *testing.T, q *Queues, key Key) *Waiter {
	w := q.Join(key, Settings{}, 0, nil)
	require.Zero(t, waitTime(t, w))
	w.Failed(errBusy, -1)
	return w
}

func TestOnlyTheFirstInLineAsksTheNodesAndStandsForAll(t *testing.T) {
	withQueues(t, func(t *testing.T, q *Queues, _ *fakeNode) {
		first, second := q.Join(mutexKey, Settings{}, 0, nil), q.Join(mutexKey, Settings{}, 0, nil)
		assert.Less(t, first.Ticket, second.Ticket)
		assert.Equal(t, time.Hour, waitTime(t, second))
		place := store.InLine(first.Ticket, 2, 5*time.Millisecond, time.Hour-overdueAfter, q.channel)
		assert.Equal(t, Turn{Place: place, Overdue: true}, first.Wait(t.Context()))
		first.Failed(errBusy, -1)
		assert.Equal(t, errBusy, second.Reason())

		first.Leave()
		assert.Zero(t, waitTime(t, second))
		second.Won(clock.Real{}.Now())
		assert.False(t, q.HasLine(mutexKey))
	})
}

func TestAWaiterPollsBeforeItsTicketExpiresOrWhenTheObstacleDoes(t *testing.T) {
	withQueues(t, func(t *testing.T, q *Queues, _ *fakeNode) {
		w := refused(t, q, mutexKey)
		assert.InDelta(t, 450*time.Millisecond, waitTime(t, w), float64(100*time.Millisecond))
		w.Failed(errBusy, 30*time.Millisecond)
		assert.Equal(t, 31*time.Millisecond, waitTime(t, w))
	})
}

func TestAMessageWakesItsOwnWaiterEvenDuringAnAttempt(t *testing.T) {
	withQueues(t, func(t *testing.T, q *Queues, node *fakeNode) {
		other, w := refused(t, q, readerKey), q.Join(mutexKey, Settings{}, 0, nil)
		waitTime(t, w)
		node.messages <- w.Ticket
		synctest.Wait()
		w.Failed(errBusy, -1)
		assert.Zero(t, waitTime(t, w))
		assert.Positive(t, waitTime(t, other))
	})
}

func TestAWinnerWakesSeveralOnlyForASharedLock(t *testing.T) {
	for key, want := range map[Key]int{mutexKey: 1, readerKey: 3} {
		withQueues(t, func(t *testing.T, q *Queues, _ *fakeNode) {
			winner, woken := q.Join(key, Settings{}, 0, nil), 0
			rest := []*Waiter{q.Join(key, Settings{}, 0, nil), q.Join(key, Settings{}, 0, nil), q.Join(key, Settings{}, 0, nil), q.Join(key, Settings{}, 0, nil)}
			winner.Won(clock.Real{}.Now())
			for _, w := range rest {
				if waitTime(t, w) == 0 {
					woken++
				}
			}
			assert.Equal(t, want, woken, key.Kind)
		})
	}
}

func TestPollsTakeTurnsAndAWokenWaiterPassesThem(t *testing.T) {
	withQueues(t, func(t *testing.T, q *Queues, node *fakeNode) {
		join := func(i int) *Waiter { return q.Join(Key{Names: fmt.Sprint(i)}, Settings{}, 0, nil) }
		var last *Waiter
		for i := range mostPolling {
			last = join(i)
			require.Zero(t, waitTime(t, last))
		}
		assert.Equal(t, time.Hour, waitTime(t, join(-1)))
		woken := join(-2)
		node.messages <- woken.Ticket
		assert.Zero(t, waitTime(t, woken))
		last.Failed(errBusy, -1)
		assert.Zero(t, waitTime(t, join(-3)))
	})
}

func TestTheSubscriptionOutlastsTheLastWaiterOnlyBriefly(t *testing.T) {
	withQueues(t, func(t *testing.T, q *Queues, node *fakeNode) {
		q.Join(mutexKey, Settings{}, 0, nil).Leave()
		time.Sleep(linger - 1)
		assert.EqualValues(t, 1, node.subscribers.Load())
		time.Sleep(time.Millisecond)
		assert.Zero(t, node.subscribers.Load())
	})
}

func TestCloseEndsEveryWait(t *testing.T) {
	withQueues(t, func(t *testing.T, q *Queues, _ *fakeNode) {
		q.Join(mutexKey, Settings{}, 0, nil)
		time.AfterFunc(time.Second, q.Close)
		assert.True(t, q.Join(mutexKey, Settings{}, 0, nil).Wait(t.Context()).Over)
	})
}
