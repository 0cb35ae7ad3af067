package main

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

var (
	turnsColumn = column{"turns/s", count, result.rate}
	shareColumn = column{"least share ÷ mean", times, func(r result) float64 {
		return r.median(func(s sample) float64 { return leastShare(s.turns) })
	}}
	changesColumn = column{"changes of client/s", count, func(r result) float64 {
		return r.median(func(s sample) float64 { return float64(s.changes) / s.elapsed.Seconds() })
	}}
)

// takeTurns has some goroutines of each client take one name, hold it, and ask again.
// It counts only the turns that start in time. Those of the goroutines that still
// wait at the end would lower a poller's rate, and raise its least share.
func takeTurns(clients []client, goroutines int, hold, length time.Duration) sample {
	drive(len(clients), 0, func(ctx context.Context, i int) (time.Duration, error) { return clients[i].cycle(ctx, i) })
	name, turns, end := freshName(), make([]int, len(clients)*goroutines), time.Now().Add(length)
	var holder, changes atomic.Int64
	s := drive(len(turns), length, func(ctx context.Context, worker int) (time.Duration, error) {
		// A library that leaves stray copies could keep the last waiters for a whole TTL.
		ctx, cancel := context.WithDeadline(ctx, end.Add(2*time.Second))
		defer cancel()
		asked, i := time.Now(), worker/goroutines
		lock, err := clients[i].lock(ctx, name)
		granted := time.Now()
		if err != nil {
			if ctx.Err() != nil {
				err = nil // The wait was at least this long.
			}
			return granted.Sub(asked), err
		}
		if granted.Before(end) {
			if turns[worker]++; holder.Swap(int64(i)) != int64(i) {
				changes.Add(1)
			}
			work(hold)
		}
		return granted.Sub(asked), lock.Unlock(ctx)
	})
	s.turns, s.changes, s.steps, s.elapsed = turns, int(changes.Load()), sum(turns), length
	return s
}

// work spins, or for a long time sleeps in the kernel. time.Sleep would overshoot by up to
// a millisecond, and by more for a contender whose waiters wake the process meanwhile.
func work(length time.Duration) {
	end := time.Now().Add(length)
	for left := length; left > 0; left = time.Until(end) {
		if length >= time.Millisecond {
			_, _ = unix.Select(0, nil, nil, nil, new(unix.NsecToTimeval(left.Nanoseconds()))) // A signal only cuts it short.
		}
	}
}
