package main

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"
	_ "time/tzdata"

	"github.com/goredlock/go-redlock/redlock"
)

const permits = 100

var (
	mutex = ours("mutex", lockMutex)

	permit = ours("permit", func(ctx context.Context, c *redlock.Client, name string) (held, error) {
		return c.Semaphore(name, permits).Lock(ctx)
	})
	weighted = ours("100 permits in one call", func(ctx context.Context, c *redlock.Client, name string) (held, error) {
		return c.Semaphore(name, permits, redlock.WithWeight(permits)).Lock(ctx)
	})

	fenced = ours("mutex with Fence", lockThen(func(ctx context.Context, _ *redlock.Client, lease *redlock.Lease) (held, error) {
		return lease, errorOf(lease.Fence(ctx))
	}))

	// halfRateFeatures should each reach half the mutex's rate.
	halfRateFeatures = []contender{
		ours("Do", func(ctx context.Context, c *redlock.Client, name string) (held, error) {
			return nothingHeld, c.Mutex(name).Do(ctx, noWork)
		}),
		ours("read lock", func(ctx context.Context, c *redlock.Client, name string) (held, error) {
			return c.RWMutex(name).Reader().Lock(ctx)
		}),
		permit,
		fenced,
	}

	otherFeatures = []contender{
		ours("TryLock", func(ctx context.Context, c *redlock.Client, name string) (held, error) {
			return c.Mutex(name).TryLock(ctx)
		}),
		ours("mutex with observer", lockMutex, redlock.WithObserver(func(context.Context, redlock.Event) { eventsSeen.Add(1) })),
		ours("mutex with Extend", lockThen(func(ctx context.Context, _ *redlock.Client, lease *redlock.Lease) (held, error) {
			return lease, lease.Extend(ctx)
		})),
		ours("mutex with hand-over", lockThen(func(ctx context.Context, c *redlock.Client, lease *redlock.Lease) (held, error) {
			handOver, err := lease.Detach(ctx)
			if err != nil {
				return nil, err
			}
			return c.Resume(ctx, handOver)
		})),
		ours("mutex with Inspect", func(ctx context.Context, c *redlock.Client, name string) (held, error) {
			lease, err := c.Mutex(name).Lock(ctx)
			if err != nil {
				return nil, err
			}
			return lease, errorOf(c.Inspect(ctx, name))
		}),
		ours("mutex with a minimum hold", func(ctx context.Context, c *redlock.Client, name string) (held, error) {
			return c.Mutex(name, redlock.WithMinHold(time.Second)).Lock(ctx)
		}),
		weighted,
		ours("OncePer", oncePer()),
		ours("OncePer in a time zone", oncePer(redlock.WithTimeZone(zoneWithSummerTime()))),
		ours("OncePer for a named tick", func(ctx context.Context, c *redlock.Client, name string) (held, error) {
			return oncePer(redlock.WithTick(time.Now()))(ctx, c, name)
		}),
		ours("OncePer, at most once", oncePer(redlock.AtMostOnce())),
	}

	nothingHeld = unlockFunc(func() {})
	eventsSeen  atomic.Int64
)

func noWork(context.Context) error { return nil }

func oncePer(options ...redlock.Option) use {
	return func(ctx context.Context, c *redlock.Client, name string) (held, error) {
		// A shorter period would take a busy machine's delays for a wrong clock.
		ran, err := c.OncePer(ctx, name, 10*time.Second, noWork, options...)
		if err == nil && !ran {
			err = errors.New("the job of a new name did not run")
		}
		return nothingHeld, err
	}
}

func zoneWithSummerTime() *time.Location {
	zone, err := time.LoadLocation("Europe/Helsinki")
	if err != nil {
		panic(err) // The zones are built in.
	}
	return zone
}

func lockThen(next func(context.Context, *redlock.Client, *redlock.Lease) (held, error)) use {
	return func(ctx context.Context, c *redlock.Client, name string) (held, error) {
		lease, err := c.Mutex(name).Lock(ctx)
		if err != nil {
			return nil, err
		}
		return next(ctx, c, lease)
	}
}

func features(b *bench) error {
	fleet, err := b.fleet(5)
	if err != nil {
		return err
	}
	b.say("Five nodes. Each cycle is on a new name, and ends with the unlock. The observer counts its events.")
	contenders := slices.Concat([]contender{mutex}, halfRateFeatures, otherFeatures)
	for _, workers := range b.levels(1, 256) {
		title := plural(workers, "goroutine")
		all, err := b.alternate(title, b.cycles(fleet, workers, contenders...))
		if err != nil {
			return err
		}
		relative := relativeColumn("÷ mutex", all.named(mutex.name))
		b.results(title, all, rateColumn, relative,
			column{"allocations", count, result.allocs}, column{"server CPU", seconds, result.serverCPU}, errorsColumn)
		for _, feature := range halfRateFeatures {
			b.atLeast(title+": "+feature.name+" ÷ mutex", relative.figure(all.named(feature.name)), 0.5, times)
		}
		if workers == 1 {
			cost := relative.figure(all.named(permit.name)) / relative.figure(all.named(weighted.name))
			b.atMost(title+": cost of "+weighted.name+" ÷ that of one", cost, 3, times)
		}
	}
	return nil
}
