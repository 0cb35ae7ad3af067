package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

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
	client, err := nodes.open(redlock.WithTTL(r.ttl), redlock.WithLabel(r.label),
		redlock.WithFanout(redlock.Parallel), redlock.WithObserver(r.outageNotice()))
	if err != nil {
		return err
	}
	defer closeClient(client)

	var (
		lease *redlock.Lease
		fence int64
	)
	err = interruptibly(ctx, signals, func(ctx context.Context) (err error) {
		if lease, err = r.acquire(ctx, client); err == nil && r.exclusive() {
			fence, err = lease.Fence(ctx)
		}
		return err
	})
	if lease == nil {
		return err
	}
	if err != nil {
		_ = lease.Unlock(ctx) // nothing ran, and the first error says why
		return err
	}
	return release(ctx, lease, r.hold(ctx, lease, func() error { return execute(job, lease, fence, signals) }))
}

func (r *runRequest) hold(ctx context.Context, lease *redlock.Lease, work func() error) error {
	if r.oncePer == 0 {
		return work()
	}
	ran, err := lease.OncePer(ctx, r.names[0], r.oncePer, func(context.Context) error { return work() })
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit
	}
	if err == nil && !ran {
		r.notef("skipped: the command has already succeeded in this period")
	}
	return err
}

func execute(job *supervisor.Job, lease *redlock.Lease, fence int64, signals <-chan os.Signal) error {
	result, err := job.Run(lease, fence, signals)
	switch {
	case err != nil:
		return err
	case result.Cut:
		cause := cmp.Or(context.Cause(lease.Context()), errNotRenewed)
		return exitError{exitLost, fmt.Errorf("ended the command: %w", cause)}
	case result.Status != 0:
		return exitError{status: result.Status}
	}
	return nil
}

var errNotRenewed = errors.New("the lock could not be renewed in time")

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
