package redlock_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// withLateNodes has a name that is taken on a bare majority. Once a call has been refused, every node
// but a free one answers after lag. noQuorum is called for each attempt that gets none.
func withLateNodes(t *testing.T, lag time.Duration, noQuorum func(), test func(*rig, *redlock.Locker)) {
	withClient(t, func(r *rig, _ *redlock.Client) {
		pools, links := r.laggingPools(0)
		client := r.clientOf(pools, redlock.WithObserver(func(_ context.Context, event redlock.Event) {
			switch {
			case event.Kind != redlock.EventAcquire:
			case errors.Is(event.Err, redlock.ErrTaken):
				links.set(lag, 0, 1, 2, 3)
			case errors.Is(event.Err, redlock.ErrNoQuorum):
				noQuorum()
			}
		}))
		r.unlock(r.lock(client.Mutex("warm-up")))
		r.pass(time.Second)
		r.occupy("a", majority...)
		test(r, client.Mutex("a"))
		links.set(0, everyNode...)
		r.pass(time.Second + lag)
	})
}

func TestAWaiterThatGaveWayToLateNodesStillReportsTheLockTaken(t *testing.T) {
	var cancel context.CancelFunc
	withLateNodes(t, 30*time.Millisecond, func() { cancel() }, func(r *rig, mutex *redlock.Locker) {
		var ctx context.Context
		ctx, cancel = context.WithCancel(r.within(time.Second))
		defer cancel()
		assertOnly(r.T, errorOf(mutex.Lock(ctx)), redlock.ErrTaken, context.Canceled)
	})
}

func TestAWaiterWhoseNodesHaveFallenSilentReportsNoQuorum(t *testing.T) {
	withLateNodes(t, 5*time.Second, func() {}, func(r *rig, mutex *redlock.Locker) {
		assertOnly(r.T, errorOf(mutex.Lock(r.within(500*time.Millisecond))), redlock.ErrNoQuorum, context.DeadlineExceeded)
	})
}
