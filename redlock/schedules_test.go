package redlock_test

import (
	"testing"
	"time"
	_ "time/tzdata" // Not every machine has the zones.

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// forClockChanges gives a test the midnight before each of Helsinki's clock changes in 2027, and one node.
func forClockChanges(t *testing.T, test func(r *rig, midnight time.Time, zone redlock.Option)) {
	helsinki, err := time.LoadLocation("Europe/Helsinki")
	require.NoError(t, err)
	for _, midnight := range []time.Time{
		time.Date(2027, time.March, 28, 0, 0, 0, 0, helsinki),
		time.Date(2027, time.October, 31, 0, 0, 0, 0, helsinki),
	} {
		t.Run(midnight.Month().String(), func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.pools = r.pools[:1]
				test(r, midnight, redlock.WithTimeZone(helsinki))
			})
		})
	}
}

func TestADailyJobRunsOnEachLocalDayAcrossAClockChange(t *testing.T) {
	forClockChanges(t, func(r *rig, midnight time.Time, zone redlock.Option) {
		for days := -2; days <= 2; days++ {
			at := func(hour, minute int) time.Time {
				return time.Date(midnight.Year(), midnight.Month(), midnight.Day()+days, hour, minute, 0, 0, midnight.Location())
			}
			assert.True(r, r.runsAt(at(2, 30), day, zone), at(2, 30))
			for _, again := range []time.Time{at(4, 30), at(23, 59)} {
				assert.False(r, r.runsAt(again, day, zone), again)
			}
		}
	})
}

func TestALocalDayBeginsAtMidnightAcrossAClockChange(t *testing.T) {
	forClockChanges(t, func(r *rig, midnight time.Time, zone redlock.Option) {
		for days := range 3 {
			start := midnight.AddDate(0, 0, days)
			assert.Equal(r, days == 0, r.runsAt(start.Add(-5*time.Second), day, zone), start)
			assert.True(r, r.runsAt(start, day, zone), start)
		}
	})
}

func TestAnHourlyJobRunsInEachHourAcrossAClockChange(t *testing.T) {
	forClockChanges(t, func(r *rig, midnight time.Time, zone redlock.Option) {
		for hours := range 7 {
			start := midnight.Add(time.Duration(hours) * time.Hour)
			assert.True(r, r.runsAt(start, time.Hour, zone), start)
			assert.False(r, r.runsAt(start.Add(59*time.Minute), time.Hour, zone), start)
		}
	})
}

func TestEachNamedTickRunsOnceHoweverLateAHostIs(t *testing.T) {
	withRig(t, func(r *rig) {
		start := time.Now()
		// Two ticks fall in one hour, and the last one's late host comes in the next.
		for _, later := range []time.Duration{7 * time.Minute, 20 * time.Minute, 59 * time.Minute} {
			tick := start.Add(later)
			assert.True(r, r.runsAt(tick, time.Hour, redlock.WithTick(tick)), later)
			assert.False(r, r.runsAt(tick.Add(5*time.Minute), time.Hour, redlock.WithTick(tick)), later)
		}
		assert.False(r, r.runsAt(time.Now(), time.Hour, redlock.WithTick(start.Add(20*time.Minute))), "an earlier tick ran again")
	})
}

func TestATickFromTheFutureOrOlderThanItsMarkIsRefused(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		now := time.Now()
		for _, tick := range []time.Time{now.Add(2 * time.Minute), now.Add(day), now.Add(-2 * time.Hour), {}, now.AddDate(1000, 0, 0)} {
			r.assertWrongClock(c, time.Hour, redlock.WithTick(tick))
		}
		assert.True(r, r.runs(c, time.Hour, redlock.WithTick(now)))
	})
}

func TestATickIsRefusedBeforeItsMarkExpires(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		tick := redlock.WithTick(time.Now().Add(25 * time.Second)) // An early run's mark is the first to expire.
		require.True(r, r.runs(c, time.Minute, tick))
		for r.copies("job~redlock:done") != nil {
			ran, _ := c.OncePer(r.Context(), "job", time.Minute, idle, tick)
			require.False(r, ran)
			r.pass(time.Second)
		}
		r.assertWrongClock(c, time.Minute, tick)
	})
}

func TestABadScheduleWeightOrMinimumHoldIsRefusedBeforeAnyIO(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		lease := r.lock(c.Mutex("chief"))
		r.asked()
		for want, option := range map[string]redlock.Option{
			"zone":         redlock.WithTimeZone(nil),
			"minimum hold": redlock.WithMinHold(-1),
			"366 days":     redlock.WithMinHold(year + 1),
		} {
			assertInvalid(r.T, errorOf(c.OncePer(r.Context(), "job", time.Hour, idle, option)), want)
			assertInvalid(r.T, errorOf(lease.OncePer(r.Context(), "job", time.Hour, idle, option)), want)
		}
		assertInvalid(r.T, errorOf(lease.OncePer(r.Context(), "", time.Hour, idle)), "name is empty")
		assertInvalid(r.T, errorOf(redlock.New(r.pools, redlock.WithTick(time.Now()))), "WithTick")
		for _, locker := range []*redlock.Locker{
			c.Semaphore("a", 5, redlock.WithWeight(0)),
			c.Semaphore("a", 5, redlock.WithWeight(-1)),
			c.Semaphore("a", 5, redlock.WithWeight(6)),
			c.Semaphore("a", 5000, redlock.WithWeight(1001)),
			c.Mutex("a", redlock.WithWeight(2)),
			c.RWMutex("a", redlock.WithWeight(2)).Reader(),
		} {
			assertInvalid(r.T, r.try(locker), "eight")
		}
		assert.Empty(r, r.asked())
		r.unlock(r.lock(c.Semaphore("a", 1000, redlock.WithWeight(1000))))
	})
}
