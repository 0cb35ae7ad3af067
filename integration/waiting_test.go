package integration_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

func TestAReleaseJustBeforeTheWaiterSubscribesIsNotMissed(t *testing.T) {
	s, board, watch := sharedSite(t), new(switchboard), clock.NewFake(1)
	holder := lock(t, s.client().Mutex("job"))
	attempts, observer := countEvents(redlock.EventAcquire)
	client := s.ready(s.connect(s.pools(s.nodes.URLs(), board.option()), redlock.WithClock(watch), observer))

	// With its timers stopped the waiter never polls, so only its subscription can rouse it.
	watch.Pause()
	defer watch.Resume()
	board.gate.Lock()
	allowSubscription := sync.OnceFunc(board.gate.Unlock)
	defer allowSubscription()
	waiter := start(patiently(t), client.Mutex("job").Lock)
	eventually(t, func(c *assert.CollectT) { assert.GreaterOrEqual(c, attempts.Load(), int64(2)) })

	unlock(t, holder)
	require.Empty(t, s.channels())
	allowSubscription()
	granted(t, waiter)
}

func TestAReleaseAnnouncesItselfToTheWaiter(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	holder := lock(t, client.Mutex("job"))
	waiter := start(patiently(t), s.client().Mutex("job").Lock)
	eventually(t, func(c *assert.CollectT) { assert.Len(c, s.channels(), len(s.nodes)) })
	awaitWaiters(t, client, "job", 1)

	channel, seen := s.channels()[0], newMonitor(t, s.nodes[0])
	unlock(t, holder)
	seen.until(fmt.Sprintf("%q %q", "PUBLISH", channel))
	granted(t, waiter)
}

func TestATenSecondWaitCostsFewCommandsAndLittleCPU(t *testing.T) {
	const seconds = 10
	s := ownSite(t)
	client := s.client(lasting)
	holder := lock(t, client.Mutex("job"))
	worker := s.startWorker(t.TempDir(), 1)
	awaitWaiters(t, client, "job", 1)

	seen, began := newMonitor(t, s.nodes[0]), time.Now()
	time.Sleep(seconds * time.Second)
	polls := seen.count(s.key("job"))
	assert.Positive(t, polls)
	assert.Less(t, float64(polls)/time.Since(began).Seconds(), 4.0)

	unlock(t, holder)
	awaitWorker(t, worker)
	assert.Less(t, worker.ProcessState.UserTime()+worker.ProcessState.SystemTime(), seconds*time.Second/10)
}

func TestAThousandCancelledWaitsLeaveNothingBehind(t *testing.T) {
	const names = 1000
	s := siteOn(t, servers.NewFleet(t, 5))
	attempts, observer := countEvents(redlock.EventAcquire)
	client := s.client(observer)
	goroutines := runtime.NumGoroutine()

	waitAndCancel := func(stem string) {
		s.do("EVAL", "for i = 1, ARGV[2] do redis.call('SET', ARGV[1] .. i, 'taken') end", 0, s.key(stem), names)
		keys := len(s.keys())
		attempts.Store(0)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var waits sync.WaitGroup
		for i := range names {
			waits.Go(func() {
				_, err := client.Mutex(fmt.Sprint(stem, i+1)).Lock(ctx)
				assert.ErrorIs(t, err, context.Canceled)
			})
		}
		eventually(t, func(c *assert.CollectT) {
			require.GreaterOrEqual(c, attempts.Load(), int64(2*names))
			assert.NotEmpty(c, s.channels())
			assert.Greater(c, len(s.keys()), keys)
		})
		cancel()
		waits.Wait()
		eventually(t, func(c *assert.CollectT) {
			require.Empty(c, s.channels())
			assert.Len(c, s.keys(), keys)
			assert.LessOrEqual(c, runtime.NumGoroutine(), goroutines+5)
		})
	}
	waitAndCancel("first") // The runtime and the connections keep the room that a peak needed.
	heap := liveHeap()
	waitAndCancel("second")
	assert.Less(t, liveHeap()-heap, int64(1<<20))
}

// overdue is how long a call waits before it cannot be overtaken.
const overdue = 700 * time.Millisecond

// lineUp has each locker wait for "job" in turn, and returns the order in which they are served.
func lineUp(t *testing.T, onlooker *redlock.Client, lockers []*redlock.Locker) (served func() []int) {
	t.Helper()
	ctx, turns := patiently(t), make(chan int, len(lockers))
	var calls []<-chan error
	for i, locker := range lockers {
		calls = append(calls, inBackground(func() error {
			return locker.Do(ctx, func(context.Context) error {
				turns <- i
				return nil
			})
		}))
		awaitWaiters(t, onlooker, "job", i+1)
	}
	time.Sleep(overdue) // Until then, one that a busy machine holds up may be overtaken.
	return func() (order []int) {
		for _, call := range calls {
			require.NoError(t, receive(t, call))
			order = append(order, <-turns)
		}
		return order
	}
}

func (s *site) mutexesOfSeparateClients(n int, options ...redlock.Option) (mutexes []*redlock.Locker) {
	for range n {
		mutexes = append(mutexes, s.client(options...).Mutex("job"))
	}
	return mutexes
}

// Tickets live for under a second, so this hold is to them what one of minutes would be.
func TestNoWaiterLosesItsPlaceDuringALongHold(t *testing.T) {
	s := sharedSite(t)
	client := s.client(redlock.WithTTL(shortTTL))
	holder := lock(t, client.Mutex("job"))
	served := lineUp(t, client, s.mutexesOfSeparateClients(4, redlock.WithTTL(shortTTL)))

	awaitRenewals(t, holder, 4*shortTTL)
	awaitWaiters(t, client, "job", 4)
	unlock(t, holder)
	assert.Equal(t, []int{0, 1, 2, 3}, served())
}

func TestWaitersAreServedInOrderOfArrivalAcrossClients(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	holder := lock(t, client.Mutex("job"))
	served := lineUp(t, client, s.mutexesOfSeparateClients(6))
	unlock(t, holder)
	assert.Equal(t, []int{0, 1, 2, 3, 4, 5}, served())
}

func TestAReleaserThatLocksAgainGoesToTheBack(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	holder := lock(t, client.Mutex("job"))
	waiter := start(patiently(t), s.client().Mutex("job").Lock)
	awaitWaiters(t, client, "job", 1)

	unlock(t, holder)
	again := start(patiently(t), client.Mutex("job").Lock)
	unlock(t, granted(t, waiter))
	granted(t, again)
}

func TestAWaiterFindsThatAForeignHolderHasLeft(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	s.occupy("job", time.Hour)
	waiter := start(patiently(t), client.Mutex("job").Lock)
	awaitWaiters(t, client, "job", 1)
	s.assertCopies("job", foreignValue)

	s.do("DEL", s.key("job"))
	granted(t, waiter)
}

func TestOfSimultaneousTryLocksExactlyOneWins(t *testing.T) {
	t.Parallel()
	for name, fanout := range fanouts {
		t.Run(name, func(t *testing.T) {
			s := sharedSite(t)
			mutexes := s.mutexesOfSeparateClients(6, redlock.WithFanout(fanout), lasting)
			for range 20 {
				winner := soleWinner(t, redlock.ErrTaken, len(mutexes), func(ctx context.Context, i int) (*redlock.Lease, error) {
					return mutexes[i].TryLock(ctx)
				})
				unlock(t, winner)
				s.awaitNoKeys()
			}
		})
	}
}

// soleWinner races n calls, of which all but one must fail for the given reason.
func soleWinner(t *testing.T, reason error, n int, acquire func(context.Context, int) (*redlock.Lease, error)) *redlock.Lease {
	t.Helper()
	ctx := patiently(t)
	var winners []*redlock.Lease
	for _, o := range together(t, n, func(i int) outcome {
		lease, err := acquire(ctx, i)
		return outcome{lease, err}
	}) {
		if !errors.Is(o.err, reason) {
			require.NoError(t, o.err)
			winners = append(winners, o.lease)
		}
	}
	require.Equal(t, 1, len(winners), "winners") //nolint:testifylint // Len would print leases that are in use.
	return winners[0]
}
