package adapters_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlockgocron"
)

func TestHostsWithClocksTwoSecondsApartRunAShortJobOnceATick(t *testing.T) {
	t.Parallel()
	const ticks, interval = 2, 8 * time.Second
	server := servers.New(t)
	lock(t, byURL(t, server.URL()), "past the guard")

	var runs, skips atomic.Int32
	lags := []time.Duration{0, 0, 60 * time.Millisecond, 2 * time.Second}
	first := time.Now().Add(2 * time.Second)
	for _, lag := range lags {
		scheduler, err := gocron.NewScheduler(gocron.WithDistributedLocker(redlockgocron.NewLocker(byURL(t, server.URL()))))
		require.NoError(t, err)
		_, err = scheduler.NewJob(gocron.DurationJob(interval), gocron.NewTask(func() { runs.Add(1) }), gocron.WithName("report"),
			gocron.WithStartAt(gocron.WithStartDateTime(first.Add(lag))),
			gocron.WithStopAt(gocron.WithStopDateTime(first.Add(lag+ticks*interval-time.Second))),
			gocron.WithEventListeners(gocron.AfterLockError(func(uuid.UUID, string, error) { skips.Add(1) })))
		require.NoError(t, err)
		scheduler.Start()
		t.Cleanup(func() { assert.NoError(t, scheduler.Shutdown()) })
	}
	require.Eventually(t, func() bool { return int(runs.Load()+skips.Load()) == ticks*len(lags) }, patience, 10*time.Millisecond)
	assert.EqualValues(t, ticks, runs.Load())
}
