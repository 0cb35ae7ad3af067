package cluster_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/redlock"
)

func TestAReleaseWakesAWaiter(t *testing.T) {
	t.Parallel()
	ctx, prefix, watch := patiently(t), newPrefix(), clock.NewFake(1)
	ours, theirs := ready(t, healthy.URL(), prefix), ready(t, healthy.URL(), prefix, redlock.WithClock(watch))
	lease, served := lock(t, ours.Mutex("job", redlock.WithTTL(time.Hour))), make(chan error, 1)
	go func() { served <- theirs.Mutex("job").Do(ctx, func(context.Context) error { return nil }) }()
	eventually(t, func(t require.TestingT) {
		for _, master := range healthy.Masters {
			require.NotEmpty(t, do(t, master, "PUBSUB", "CHANNELS", prefix+"*"))
		}
		status, err := ours.Inspect(ctx, "job")
		require.NoError(t, err)
		require.Equal(t, 1, status.Waiters)
	})

	// With its timers stopped the waiter never polls.
	watch.Pause()
	defer watch.Resume()
	unlock(t, lease)
	require.NoError(t, <-served)
}
