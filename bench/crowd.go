package main

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

func crowd(b *bench) error {
	fleet, err := b.fleet(5)
	if err != nil {
		return err
	}
	if err := prime(fleet); err != nil {
		return err
	}
	name := func(size int) string { return "go-redlock, " + plural(size, "goroutine") }
	var calls atomic.Int64
	// A label of its own keeps a call from being passed the lock, so that each turn is a hand-off on the nodes.
	unpassed := ours("", func(ctx context.Context, c *redlock.Client, name string) (held, error) {
		return c.Mutex(name, redlock.WithLabel(strconv.FormatInt(calls.Add(1), 10))).Lock(ctx)
	})
	var crowds []trial
	for _, size := range []int{10, 1000, 10_000} {
		crowds = append(crowds, trial{name(size), func() (sample, error) {
			return withClients(unpassed, fleet.Addrs(), 4, func(clients []client) (sample, error) {
				return queueUp(fleet, clients, size, b.round)
			})
		}})
	}
	all, err := b.alternate("crowd", crowds)
	if err != nil {
		return err
	}
	commands := func(r result) float64 {
		return r.perStep(func(s sample) float64 { return float64(s.servers.commands) })
	}
	b.say("The goroutines of four clients wait for one name, and ask again after each turn. " +
		"Commands are summed over five nodes, and include those that scripts run.")
	b.results("waiting", all, column{"commands a hand-off", tenths, commands}, column{"hand-offs/s", count, result.rate})
	for _, size := range []int{1000, 10_000} {
		b.atMost("commands a hand-off with "+plural(size, "goroutine")+" ÷ with 10",
			commands(all.named(name(size)))/commands(all.named(name(10))), 1.25, times)
	}
	return nil
}

// queueUp holds the lock until the whole crowd waits for it, and measures from then on.
func queueUp(fleet servers.Fleet, clients []client, size int, length time.Duration) (sample, error) {
	gate, err := redlock.Open(fleet.Addrs())
	if err != nil {
		return sample{}, err
	}
	defer gate.Close()
	ctx, stop := context.WithTimeout(context.Background(), length+patience)
	defer stop()
	var (
		name           = freshName()
		turns          atomic.Int64
		queue, waiting = errgroup.WithContext(ctx)
		s              sample
	)
	err = gate.Mutex(name).Do(ctx, func(context.Context) error {
		for i := range size {
			queue.Go(func() error { return keepTaking(waiting, clients[i%len(clients)], name, &turns) })
		}
		return awaitWaiters(waiting, gate, name, size)
	})
	if err == nil {
		s, err = metered(fleet, func() sample {
			before, start := turns.Load(), time.Now()
			time.Sleep(length)
			return sample{steps: int(turns.Load() - before), elapsed: time.Since(start)}
		})
	}
	stop()
	return s, errors.Join(err, queue.Wait())
}

func keepTaking(ctx context.Context, c client, name string, turns *atomic.Int64) error {
	for {
		lock, err := c.lock(ctx, name)
		if err == nil {
			turns.Add(1)
			err = lock.Unlock(ctx)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
	}
}
