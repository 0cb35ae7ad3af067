package redlock_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/redlock"
)

const day = 24 * time.Hour

// runs calls OncePer for "job", and reports whether that ran.
func (r *rig) runs(c *redlock.Client, period time.Duration, options ...redlock.Option) bool {
	r.Helper()
	called := false
	ran, err := c.OncePer(r.within(time.Minute), "job", period, func(context.Context) error {
		called = true
		return nil
	}, options...)
	require.NoError(r, err)
	require.Equal(r, called, ran)
	return ran
}

// runsAt is runs for a process that lives only at that time. Days pass quickly without a client.
func (r *rig) runsAt(when time.Time, period time.Duration, options ...redlock.Option) bool {
	r.Helper()
	r.pass(time.Until(when))
	c := r.client()
	defer c.Close()
	return r.runs(c, period, options...)
}

func (r *rig) assertWrongClock(c *redlock.Client, period time.Duration, options ...redlock.Option) {
	r.Helper()
	ran, err := c.OncePer(r.within(time.Minute), "job", period, func(context.Context) error {
		r.Error("the job ran")
		return nil
	}, options...)
	assert.False(r, ran)
	assert.ErrorIs(r, err, redlock.ErrClock)
}

func clockOffBy(d time.Duration) *clock.Fake {
	host := clock.NewFake(1)
	host.Jump(d)
	return host
}

func TestAJobStaysDoneThroughARollingRestartThatWaitsForHealth(t *testing.T) {
	withRig(t, func(r *rig) {
		require.True(r, r.runsAt(time.Now(), day))
		for node := range r.nodes {
			r.restart(node)
			operator := r.client()
			for ctx := r.within(time.Minute); ; r.pass(time.Second) {
				health, err := operator.Health(ctx)
				require.NoError(r, err)
				if health.Nodes[node].Votes && !health.Nodes[node].Restoring {
					break
				}
			}
			require.NoError(r, operator.Close())
		}
		assert.False(r, r.runsAt(time.Now(), day))
	})
}

func TestAJobStaysDoneWhenANodeRestartsBetweenTwoMinorityPartitions(t *testing.T) {
	withRig(t, func(r *rig) {
		first, firstPaths := r.routedClient()
		second, secondPaths := r.routedClient()
		firstPaths.cut(3, 4)
		secondPaths.cut(3, 4)
		require.True(r, r.runs(first, day))
		require.Equal(r, majority, r.copies("job~redlock:done"))
		firstPaths.mend(3, 4)
		secondPaths.mend(3, 4)

		r.restart(2)
		r.pass(2 * redlock.DefaultGuardTime)
		secondPaths.cut(0, 1)
		assert.False(r, r.runs(second, day))
	})
}

func TestAJobIsRecordedThoughItsLinksAreDownAsItEnds(t *testing.T) {
	for _, outage := range []time.Duration{200 * time.Millisecond, 5 * time.Second} {
		withRig(t, func(r *rig) {
			c, paths := r.routedClient()
			ran, err := c.OncePer(r.Context(), "job", day, func(context.Context) error {
				paths.cut(everyNode...)
				time.AfterFunc(outage, func() { paths.mend(everyNode...) })
				return nil
			})
			assert.True(r, ran)
			require.NoError(r, err, outage)
			assert.False(r, r.runs(r.client(), day), outage)
		})
	}
}

func TestAHostWhoseClockIsADayOffGetsAnErrorAndTheJobGoesOn(t *testing.T) {
	for _, offset := range []time.Duration{day, -day} {
		withRig(t, func(r *rig) {
			start := time.Now()
			require.True(r, r.runsAt(start, time.Hour))
			wrong := r.client(redlock.WithClock(clockOffBy(offset)))
			r.assertWrongClock(wrong, time.Hour)
			require.NoError(r, wrong.Close())

			r.restart(0)
			for _, later := range []time.Duration{time.Hour, 2 * time.Hour, day, day + time.Hour} {
				assert.True(r, r.runsAt(start.Add(later), time.Hour), later)
				assert.False(r, r.runsAt(time.Now(), time.Hour), later)
			}
		})
	}
}

func TestAHostWhoseClockIsALittleAheadRunsEachPeriodOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		r.pass(time.Hour - 10*time.Second)
		onTime, early := r.client(), r.client(redlock.WithClock(clockOffBy(20*time.Second)))
		assert.True(r, r.runs(onTime, time.Hour))
		assert.True(r, r.runs(early, time.Hour))
		r.pass(time.Minute)
		assert.False(r, r.runs(onTime, time.Hour))
	})
}

func TestAMarkFromTheFutureIsNotProlongedByARestart(t *testing.T) {
	withRig(t, func(r *rig) {
		start := time.Now()
		require.True(r, r.runsAt(start, time.Hour))
		for _, node := range r.nodes { // An older client took its host's clock on trust.
			require.NoError(r, errorOf(node.Do("SET", "job~redlock:done", start.Add(day).UnixMilli(), "PX", (2*time.Hour).Milliseconds())))
		}
		r.pass(90 * time.Minute)
		r.restart(0)
		c := r.client()
		r.pass(2 * redlock.DefaultGuardTime)
		ran, _ := c.OncePer(r.Context(), "job", time.Hour, idle)
		assert.False(r, ran)
		require.NoError(r, c.Close())
		assert.True(r, r.runsAt(start.Add(2*time.Hour+time.Minute), time.Hour))
	})
}

func TestALeaderRunsAnHourlyAndADailyJob(t *testing.T) {
	withRig(t, func(r *rig) {
		start, runs := time.Now(), map[string]int{}
		for _, later := range []time.Duration{time.Hour, time.Hour + time.Minute, 2 * time.Hour, day + time.Hour} {
			r.pass(time.Until(start.Add(later)))
			c := r.client()
			require.NoError(r, c.Election("chief").Run(r.Context(), func(ctx context.Context) error {
				run := func(name string, period time.Duration) error {
					return errorOf(redlock.FromContext(ctx).OncePer(ctx, name, period, func(context.Context) error {
						runs[name]++
						return nil
					}))
				}
				return errors.Join(run("hourly", time.Hour), run("daily", day))
			}))
			require.NoError(r, c.Close())
		}
		assert.Equal(r, map[string]int{"hourly": 3, "daily": 2}, runs)
	})
}

func TestConcurrentCallsOnOneLeaseRunAJobOnce(t *testing.T) {
	for _, held := range []string{"job", "chief"} {
		withClient(t, func(r *rig, c *redlock.Client) {
			lease := r.lock(c.Mutex(held))
			var (
				runs  atomic.Int64
				calls []<-chan error
			)
			for range 8 {
				calls = append(calls, r.start(func() error {
					return errorOf(lease.OncePer(lease.Context(), "job", day, func(context.Context) error {
						runs.Add(1)
						time.Sleep(time.Second)
						return nil
					}))
				}))
			}
			for _, call := range calls {
				require.NoError(r, <-call)
			}
			assert.Equal(r, int64(1), runs.Load(), held)
			r.unlock(lease)
			assert.False(r, r.runs(r.client(), day), "a lease and a client share the mark")
		})
	}
}

func TestAJobRunAtMostOnceIsNotRetriedAfterAFailureOrACrash(t *testing.T) {
	for name, end := range map[string]func(*redlock.Client) error{
		"failure": func(*redlock.Client) error { return errWork },
		"crash":   func(c *redlock.Client) error { return errors.Join(c.Close(), errWork) },
	} {
		t.Run(name, func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				start := time.Now()
				ran, err := c.OncePer(r.Context(), "job", time.Minute, func(context.Context) error { return end(c) }, redlock.AtMostOnce())
				assert.True(r, ran)
				require.ErrorIs(r, err, errWork)
				assert.False(r, r.runsAt(time.Now(), time.Minute, redlock.AtMostOnce()))
				assert.True(r, r.runsAt(start.Add(time.Minute), time.Minute, redlock.AtMostOnce()))
			})
		})
	}
}

func TestACallGivesTheMarkToNodesThatMissedIt(t *testing.T) {
	withRig(t, func(r *rig) {
		first, paths := r.routedClient()
		paths.cut(3, 4)
		require.True(r, r.runs(first, day))
		require.Equal(r, majority, r.copies("job~redlock:done"))

		second := r.client()
		r.stop(0, 1)
		assert.False(r, r.runs(second, day))
		assert.Equal(r, []int{2, 3, 4}, r.copies("job~redlock:done"))
	})
}

func TestAJobDoesNotStartIfItsLeaseEndsWhileTheMarkIsRead(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		lease := r.lock(c.Mutex("job"))
		r.freeze(everyNode...)
		call := r.start(func() error {
			return errorOf(lease.OncePer(r.Context(), "job", day, func(context.Context) error {
				r.Error("the job ran")
				return nil
			}))
		})
		unlock := r.start(func() error { return lease.Unlock(r.Context()) })
		r.thaw(everyNode...)
		require.NoError(r, <-unlock)
		require.ErrorIs(r, <-call, redlock.ErrLost)
	})
}
