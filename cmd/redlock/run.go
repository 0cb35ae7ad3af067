package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/supervisor"
	"github.com/goredlock/go-redlock/redlock"
)

func (r *runRequest) run(ctx context.Context, nodes *connection) error {
	signals := catchSignals()
	// First, since the watchdog takes longer to get ready than nearby nodes do.
	job, err := supervisor.Prepare(r.command)
	if err != nil {
		return err
	}
	defer job.Close()
	var renewals renewalLog
	notice := r.outageNotice()
	client, err := nodes.open(redlock.WithTTL(r.ttl), redlock.WithLabel(r.label), redlock.WithFanout(redlock.Parallel),
		redlock.WithObserver(func(ctx context.Context, event redlock.Event) {
			notice(ctx, event)
			renewals.note(event)
		}))
	if err != nil {
		return err
	}
	defer closeClient(client)

	var held grant
	err = interruptibly(ctx, signals, func(ctx context.Context) (err error) {
		held, err = r.enter(ctx, client)
		return err
	})
	if held.lease == nil {
		return err
	}
	if err != nil {
		_ = held.lease.Unlock(ctx) // nothing ran, and the first error says why
		return err
	}
	return release(ctx, held.lease, r.unlessDone(ctx, held.lease, func() error {
		result, err := job.Run(held.lease, held.fence, signals)
		switch {
		case err != nil:
			return err
		case result.Cut:
			return exitError{exitLost, fmt.Errorf("ended the command: %w", r.whyCut(held, renewals.failure()))}
		case result.Status != 0:
			return exitError{status: result.Status}
		}
		return nil
	}))
}

func (r *runRequest) unlessDone(ctx context.Context, lease *redlock.Lease, work func() error) error {
	if !r.schedule.isJob() {
		return work()
	}
	var (
		ran bool
		err error
	)
	// The command gets its signals on another channel. Here one only ends the tries at the done mark,
	// which have no other limit while the lease is renewed.
	interruption := interruptibly(ctx, catchSignals(), func(ctx context.Context) error {
		for first := true; first || !ran && r.triesAgain(ctx, err); first = false {
			ran, err = lease.OncePer(ctx, r.names[0], r.schedule.period, func(context.Context) error { return work() }, r.schedule.options...)
		}
		return nil
	})
	switch exit, failed := errors.AsType[exitError](err); {
	case failed:
		return exit
	case !ran && interruption != nil:
		return interruption
	case ran && errors.Is(err, redlock.ErrNoQuorum):
		return fmt.Errorf("the command succeeded, but that is not recorded, so it may run again: %w", err)
	case !ran && err == nil:
		r.notef("skipped: %s", r.schedule.whySkipped())
	}
	return err
}

// release returns the run's outcome, which a loss overrides.
func release(ctx context.Context, lease *redlock.Lease, outcome error) error {
	err := lease.Unlock(ctx)
	if exit, _ := errors.AsType[exitError](outcome); err == nil || exit.status == exitLost && exit.cause != nil {
		return outcome
	}
	if errors.Is(err, redlock.ErrLost) {
		return err
	}
	warnf("the lock is left to expire: %s", reason(err))
	return outcome
}

func (r *runRequest) notef(format string, args ...any) {
	if r.verbose {
		warnf(format, args...)
	}
}
