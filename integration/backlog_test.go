package integration_test

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

// The tests of this file are not parallel, since they would starve the others.

const crowdedNames = 100_000

func skipUnderRace(t *testing.T) {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("under the race detector, so many goroutines starve the process itself")
	}
}

// takeManyNames has another library take each name.
func (s *site) takeManyNames() {
	s.t.Helper()
	s.do("EVAL", "for i = 1, ARGV[2] do redis.call('SET', ARGV[1] .. i, ARGV[3], 'EX', 3600) end", 0, s.key("taken "), crowdedNames, foreignValue)
}

// onManyNames starts a call for each of those names, and returns when every one has begun.
func onManyNames(t *testing.T, client *redlock.Client, call func(context.Context, *redlock.Locker)) {
	var begun, ended sync.WaitGroup
	t.Cleanup(ended.Wait)
	ctx := t.Context()
	begun.Add(crowdedNames)
	for i := range crowdedNames {
		ended.Go(func() {
			mutex := client.Mutex(fmt.Sprint("taken ", i+1))
			begun.Done()
			call(ctx, mutex)
		})
	}
	begun.Wait()
}

// A stoppedClock lets nothing time out, however slow the machine.
type stoppedClock struct{ now clock.Instant }

func (c stoppedClock) Now() clock.Instant                        { return c.now }
func (stoppedClock) AfterFunc(time.Duration, func()) clock.Timer { return stoppedTimer{} }

type stoppedTimer struct{}

func (stoppedTimer) Stop() bool               { return true }
func (stoppedTimer) Reset(time.Duration) bool { return true }

func TestCallsThatPileUpAtAStalledNodeKeepOutNoRenewalOrRelease(t *testing.T) {
	skipUnderRace(t)
	s := siteOn(t, servers.NewFleet(t, 1))
	unlock(t, lock(t, s.client().Mutex("first use")))
	client := s.client(redlock.WithClock(stoppedClock{clock.Real{}.Now()}), lasting)
	renewed, released := lock(t, client.Mutex("renewed")), lock(t, client.Mutex("released"))

	s.takeManyNames()
	s.pause()
	var full atomic.Bool
	onManyNames(t, client, func(ctx context.Context, mutex *redlock.Locker) {
		if _, err := mutex.TryLock(ctx); strings.Contains(fmt.Sprint(err), "too many commands are waiting") {
			full.Store(true)
		}
	})
	eventually(t, func(c *assert.CollectT) { assert.True(c, full.Load()) })
	renewal := inBackground(func() error { return renewed.Extend(t.Context()) })
	release := inBackground(func() error { return released.Unlock(t.Context()) })
	time.Sleep(300 * time.Millisecond) // They meet the pile at its highest.
	s.resume()
	require.NoError(t, receive(t, renewal))
	require.NoError(t, receive(t, release))
}

func TestNoRenewalFailsWhileItsClientWaitsOnAGreatManyNames(t *testing.T) {
	skipUnderRace(t)
	const leases, renewalsEach = 50, 2
	var (
		s               = siteOn(t, servers.NewFleet(t, 5))
		renewed, failed atomic.Int64
		failure         atomic.Pointer[error]
	)
	client := s.client(redlock.WithObserver(func(_ context.Context, event redlock.Event) {
		switch {
		case event.Kind != redlock.EventRenew:
		case event.Err == nil:
			renewed.Add(1)
		default:
			failure.CompareAndSwap(nil, new(event.Err))
			failed.Add(1)
		}
	}))
	var held []*redlock.Lease
	s.takeManyNames()
	for i := range leases {
		held = append(held, lock(t, client.Mutex(fmt.Sprint("held ", i))))
		time.Sleep(20 * time.Millisecond) // The renewals are not all to fall into one lull.
	}
	var dropout sync.Once
	onManyNames(t, client, func(ctx context.Context, mutex *redlock.Locker) {
		if _, err := mutex.Lock(ctx); ctx.Err() == nil {
			dropout.Do(func() { t.Errorf("a call stopped waiting: %v", err) })
		}
	})
	enough := renewed.Load() + leases*renewalsEach
	eventually(t, func(c *assert.CollectT) { assert.True(c, renewed.Load() >= enough || failed.Load() > 0) })

	if err := failure.Load(); err != nil {
		require.NoError(t, *err, "%d renewals failed", failed.Load())
	}
	for _, lease := range held {
		require.NoError(t, context.Cause(lease.Context()))
	}
}
