package redlock

import (
	"cmp"
	"context"
	"time"

	"github.com/goredlock/go-redlock/internal/vote"
)

// OncePer runs job under the mutex of this name, unless it has already succeeded,
// on any host, in the present period. It reports whether it ran the job. While
// another host is running it, OncePer waits, and takes over if that fails.
//
// Periods count from the Unix epoch, so one of 24 hours starts at midnight UTC.
// The job can run again if its host dies before recording the success, or if every
// node restarts empty between two calls.
func (c *Client) OncePer(ctx context.Context, name string, period time.Duration, job func(context.Context) error, options ...Option) (ran bool, err error) {
	if err := checkJob(period, job); err != nil {
		return false, err
	}
	mutex := c.Mutex(name, options...)
	err = mutex.Do(ctx, func(ctx context.Context) (err error) {
		ran, err = FromContext(ctx).oncePer(ctx, mutex, period, job)
		return err
	})
	return ran, err
}

// OncePer is [Client.OncePer] for an exclusive lock that is held already, such as
// a leader's, or one from [Locker.TryLock]. The record is kept under its first name
// in sorted order.
func (l *Lease) OncePer(ctx context.Context, period time.Duration, job func(context.Context) error) (ran bool, err error) {
	if err := cmp.Or(checkJob(period, job), l.checkExclusive()); err != nil {
		return false, err
	}
	return l.oncePer(ctx, l.hold.Locker, period, job)
}

// oncePer keeps the record under the name of mutex. After reentry that is not the hold's own.
func (l *Lease) oncePer(ctx context.Context, mutex *Locker, period time.Duration, job func(context.Context) error) (ran bool, err error) {
	if err := cmp.Or(l.checkNow(), mutex.client.check(ctx)); err != nil {
		return false, err
	}
	start := mutex.client.now().Wall.Truncate(period).Milliseconds()
	if done, err := mutex.markDone(ctx, 0, period); err != nil || done >= start {
		return false, err
	}
	work, err := l.bind(ctx)
	defer work.unbind(nil)
	if err != nil { // A mark read after the lease had ended may be out of date.
		return false, err
	}
	if err := job(work); err != nil {
		return true, err
	}
	_, err = mutex.markDone(context.WithoutCancel(ctx), start, period)
	return true, err
}

func checkJob(period time.Duration, job func(context.Context) error) error {
	switch {
	case period < time.Millisecond || period > maxDuration:
		return invalidf("the period %v is not from 1 ms to 366 days", period)
	case job == nil:
		return errNoFunction
	}
	return nil
}

// markDone records the start of a period, and returns the latest that any node had.
// Some nodes that had the mark may have restarted, so it hears them all, and gives it back to those.
func (l *Locker) markDone(ctx context.Context, start int64, period time.Duration) (latest int64, err error) {
	// The mark outlives its period by enough for a host whose clock is behind.
	c, life := l.client, period+max(period, time.Minute)
	c.group.AwaitMarks(ctx)
	round := c.group.AskMarks(l.claim.MarkDone(start, life)).Wait(ctx)
	if round.Outcome != vote.Won {
		return 0, c.failure(ctx, round, l.fail(ErrNoQuorum, round.Shortfall()))
	}
	for node := range round.Tally.Voters.Size() {
		latest = max(latest, round.Answer(node).Number())
	}
	for node := range round.Tally.Yes.Nodes() {
		if max(start, round.Answer(node).Number()) < latest {
			c.group.Post(vote.Of(node), l.claim.MarkDone(latest, life))
		}
	}
	return latest, nil
}
