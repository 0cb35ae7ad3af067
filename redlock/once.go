package redlock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/vote"
)

// markRetryPause is the time between tries at recording a run.
const markRetryPause = 100 * time.Millisecond

var errJobInJob = errors.New("the job is called from inside itself")

// OncePer runs job under the mutex of this name, unless it has already succeeded,
// on any host, in the present period. It reports whether it ran the job. While
// another call is running it, OncePer waits, and takes over if that fails.
//
// Periods count from the Unix epoch, so one of 24 hours starts at midnight UTC; see
// [WithTimeZone], [WithTick] and [AtMostOnce]. A host whose clock puts it in another
// period than the nodes' gets [ErrClock]. The job can run again if its host dies or loses
// the lock before recording the success, or if a quorum of nodes loses its data at once.
func (c *Client) OncePer(ctx context.Context, name string, period time.Duration, job func(context.Context) error, options ...Option) (ran bool, err error) {
	if err := checkJob(period, job); err != nil {
		return false, err
	}
	mutex := c.Mutex(name, options...)
	err = mutex.Do(ctx, func(ctx context.Context) (err error) {
		lease := FromContext(ctx)
		if ran, err = lease.oncePer(ctx, mutex, period, job); !ran && lease.hold.Locker == mutex {
			lease.hold.waiveMinHold() // Otherwise each host would sit it out in turn.
		}
		return err
	})
	return ran, err
}

// OncePer is [Client.OncePer] under an exclusive lock that is held already, such as a
// leader's. The job's context ends with this lease too. A job that has the lock's own
// name needs no further lock, as after [Locker.TryLock].
func (l *Lease) OncePer(ctx context.Context, name string, period time.Duration, job func(context.Context) error, options ...Option) (ran bool, err error) {
	if err := cmp.Or(checkJob(period, job), l.checkExclusive()); err != nil {
		return false, err
	}
	c := l.hold.client
	if _, held := slices.BinarySearch(l.hold.names, name); held {
		mutex := c.Mutex(name, options...)
		if err := mutex.invalid(); err != nil {
			return false, err
		}
		return l.oncePer(ctx, mutex, period, job)
	}
	bound, err := l.bind(ctx)
	defer bound.unbind(nil)
	if err != nil {
		return false, err
	}
	if ran, err = c.OncePer(bound, name, period, job, options...); err != nil && ctx.Err() == nil {
		err = both(l.checkNow(), err)
	}
	return ran, err
}

// oncePer keeps the mark under the name of mutex, which the lease holds.
func (l *Lease) oncePer(ctx context.Context, mutex *Locker, period time.Duration, job func(context.Context) error) (ran bool, err error) {
	c, schedule := mutex.client, mutex.settings.schedule
	if ctx.Value(runningJob{c, mutex.names[0]}) != nil {
		return false, mutex.fail(ErrInvalid, errJobInJob)
	}
	work, err := l.bind(context.WithValue(ctx, runningJob{c, mutex.names[0]}, true))
	defer work.unbind(nil)
	if err := cmp.Or(err, c.check(ctx)); err != nil {
		return false, err
	}
	if !c.jobs.enter(work, mutex.names[0]) {
		return false, cmp.Or(l.checkNow(), interrupted(work, nil))
	}
	defer c.jobs.leave(mutex.names[0])

	done, err := mutex.raiseMark(ctx, 0, period)
	if err != nil {
		return false, err
	}
	now := c.now()
	lead := c.group.View().ClockError(now)
	run, err := schedule.run(period, now.Wall, lead)
	switch {
	case err != nil:
		return false, mutex.fail(ErrClock, err)
	case done > max(run, now.Wall-lead).Milliseconds(): // It hides whether this run has been done.
		return false, mutex.fail(ErrClock, fmt.Errorf("a host whose clock was ahead has marked the job as done for %s", time.UnixMilli(done).Format(time.RFC3339)))
	case done >= run.Milliseconds():
		return false, nil
	case schedule.atMostOnce:
		err = l.recordRun(ctx, mutex, run, period)
	}
	// A mark that was read after the lease had ended may be out of date.
	if err := cmp.Or(err, l.checkNow()); err != nil {
		return false, err
	}
	if err := job(work); err != nil || schedule.atMostOnce {
		return true, err
	}
	return true, l.recordRun(ctx, mutex, run, period)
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

// recordRun tries for as long as the lease lasts or, once ctx has ended, for the guard time more.
func (l *Lease) recordRun(ctx context.Context, mutex *Locker, run, period time.Duration) error {
	c, lasting := mutex.client, context.WithoutCancel(ctx)
	for wanted := c.now(); ; {
		_, err := mutex.raiseMark(lasting, run.Milliseconds(), period)
		if ctx.Err() == nil {
			wanted = c.now()
		}
		if !errors.Is(err, ErrNoQuorum) || l.checkNow() != nil || c.now().Sub(wanted) > c.config.Guard {
			return err
		}
		_ = timing.Sleep(lasting, c.config.clock, markRetryPause, nil) // It cannot fail.
	}
}

// raiseMark records a run, unless that is 0, and returns the latest that any node had, in Unix ms.
func (l *Locker) raiseMark(ctx context.Context, run int64, period time.Duration) (latest int64, err error) {
	c := l.client
	c.group.AwaitMarks(ctx)
	round := c.group.AskMarks(l.claim.MarkDone(run, markLife(period))).Wait(ctx)
	if round.Outcome != vote.Won {
		return 0, c.failure(ctx, round, l.fail(ErrNoQuorum, round.Shortfall()))
	}
	for node := range round.Tally.Voters.Size() {
		latest = max(latest, round.Answer(node).Number())
	}
	// Nodes that missed the mark get it now, for what its period has left. One from the
	// future was made by a wrong clock, and is left to expire.
	now := c.now()
	age := time.Unix(0, int64(now.Wall-c.group.View().ClockError(now))).Sub(time.UnixMilli(latest))
	for node := range round.Tally.Yes.Nodes() {
		if max(run, round.Answer(node).Number()) < latest && age >= -clockTolerance(period) && age < markLife(period)-time.Millisecond {
			c.group.Post(vote.Of(node), l.claim.MarkDone(latest, markLife(period)-age))
		}
	}
	return latest, nil
}

// A runningJob is the key of a context value that is set inside that job.
type runningJob struct {
	client *Client
	name   string
}

// runningJobs lets one call at a time run a job, among goroutines that share a lease.
type runningJobs struct{ ended sync.Map } // of a name, and a channel that is closed when its call leaves

func (j *runningJobs) enter(ctx context.Context, name string) bool {
	for own := make(chan struct{}); ; {
		other, busy := j.ended.LoadOrStore(name, own)
		if !busy {
			return true
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return false
		}
	}
}

func (j *runningJobs) leave(name string) {
	own, _ := j.ended.LoadAndDelete(name)
	close(own.(chan struct{}))
}
