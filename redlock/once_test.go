package redlock_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

func (r *rig) assertRuns(c *redlock.Client, want bool) {
	r.Helper()
	called := false
	ran, err := c.OncePer(r.Context(), "job", 20*time.Second, func(context.Context) error {
		called = true
		return nil
	})
	require.NoError(r, err)
	assert.Equal(r, want, ran)
	assert.Equal(r, want, called)
}

func TestAJobRunsOnceInEachPeriodFromTheEpoch(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.pass(time.Until(time.Now().Truncate(time.Minute).Add(15 * time.Second)))
		r.assertRuns(c, true)
		r.pass(5*time.Second - time.Millisecond)
		r.assertRuns(r.client(), false)
		r.pass(time.Millisecond)
		r.assertRuns(c, true)
	})
}

func TestAHostWaitsForTheJobAndTakesOverIfItFails(t *testing.T) {
	for _, result := range []error{nil, errWork} {
		withClient(t, func(r *rig, c *redlock.Client) {
			first := r.start(func() error {
				return errorOf(c.OncePer(r.Context(), "job", 20*time.Second, func(context.Context) error {
					time.Sleep(time.Second)
					return result
				}))
			})
			r.assertRuns(r.client(), result != nil)
			assert.Equal(r, result, <-first)
		})
	}
}

func TestADoneJobStaysDoneWhenAMinorityForgets(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.assertRuns(c, true)
		r.restart(0, 1)
		r.assertRuns(c, false)
	})
}

func TestAJobThatSucceedsAsItsContextEndsIsRecorded(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		require.NoError(r, errorOf(c.OncePer(r.within(time.Second), "job", 20*time.Second, func(ctx context.Context) error {
			<-ctx.Done()
			return nil
		})))
		r.assertRuns(c, false)
	})
}

func TestAJobThatCannotBeRecordedSaysThatItRan(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		ran, err := c.OncePer(r.Context(), "job", time.Hour, func(context.Context) error {
			r.stop(majority...)
			return nil
		})
		assert.True(r, ran)
		require.ErrorIs(r, err, redlock.ErrNoQuorum)
		require.ErrorIs(r, err, redlock.ErrLost, "it tried for as long as the lease lasted")
	})
}

func TestATickThatAnEarlyHostHasPassedIsNotSkippedSilently(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		runAt := func(tick time.Time) (bool, error) {
			return c.OncePer(r.Context(), "job", time.Hour, idle, redlock.WithTick(tick))
		}
		require.NoError(r, errorOf(runAt(time.Now().Add(50*time.Second))))
		require.ErrorIs(r, errorOf(runAt(time.Now())), redlock.ErrClock)
	})
}

func TestACallThatRunsNoJobKeepsNoMinimumHold(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		for _, want := range []error{redlock.ErrTaken, nil} {
			require.NoError(r, errorOf(c.OncePer(r.Context(), "job", time.Hour, idle, redlock.WithMinHold(time.Minute))))
			require.ErrorIs(r, r.try(c.Mutex("job")), want)
		}
	})
}
