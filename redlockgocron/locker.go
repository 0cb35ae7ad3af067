// Package redlockgocron has gocron v2 run each job on one host only.
//
//	scheduler, err := gocron.NewScheduler(gocron.WithDistributedLocker(redlockgocron.NewLocker(client)))
//
// With [NewLocker] the hosts compete for each run. With [NewElector] one host runs all jobs.
package redlockgocron

import (
	"context"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/goredlock/go-redlock/redlock"
)

// DefaultMinHold is how long after one host's tick another's counts as the same: two
// seconds for their clocks to differ, and two for a scheduler or a node to be slow.
const DefaultMinHold = 4 * time.Second

type locker struct {
	client  *redlock.Client
	options []redlock.Option
}

// NewLocker returns a locker that takes the mutex of a job's name for as long as the
// job runs, and for [DefaultMinHold] at least. A host that finds it taken skips the tick.
//
// gocron tells a locker nothing of the schedule. So ticks must be further apart than
// the minimum hold plus the clocks' difference, 6 seconds, and fall at the same times
// on every host, as those of a CronJob do. [redlock.WithMinHold] among the options
// sets another minimum.
func NewLocker(client *redlock.Client, options ...redlock.Option) gocron.Locker {
	return locker{client, append([]redlock.Option{redlock.WithMinHold(DefaultMinHold)}, options...)}
}

func (l locker) Lock(ctx context.Context, job string) (gocron.Lock, error) {
	lease, err := l.client.Mutex(job, l.options...).TryLock(ctx)
	if err != nil {
		return nil, err
	}
	return lease, nil
}
