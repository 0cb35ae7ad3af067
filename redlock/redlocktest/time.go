package redlocktest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/redlock"
)

const (
	// step is how far time moves before the clients may catch up.
	step = 10 * time.Millisecond
	// patience is how long, in real time, a step waits for a node that may be frozen.
	patience = 20 * time.Millisecond
)

// Now returns the time of the clients and nodes, to compare with
// [redlock.Lease.Until]. It runs with real time, plus what [Kit.Advance] adds.
func (k *Kit) Now() time.Time { return k.clock.Now().Mono }

// Advance lets d pass for the clients and nodes, in far less real time. Leases
// that renew themselves stay held, if their TTL is 100 ms or more, and others run
// out. The deadlines of your own contexts and timers are not affected.
func (k *Kit) Advance(d time.Duration) {
	k.t.Helper()
	if d < 0 {
		k.t.Fatalf("redlocktest: cannot advance by %v", d)
	}
	for ; d > 0; d -= step {
		if rang := k.clock.advance(min(d, step)); rang {
			for _, client := range k.allClients() {
				catchUp(client)
			}
		}
	}
}

// catchUp lets a client have the answers to what it has asked so far. They come
// in order, so it asks each node one thing more.
func catchUp(client *redlock.Client) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, _ = client.Health(ctx) // A frozen node or a closed client is no failure here.
}

// A steppedClock tells whether any timer has rung, so that idle steps cost no round trip.
type steppedClock struct {
	fake *clock.Fake
	rang atomic.Bool
	// ringing is held by timers' calls, which real time sets off on other goroutines.
	ringing sync.RWMutex
}

func newSteppedClock() *steppedClock { return &steppedClock{fake: clock.NewFake(1)} }

func (c *steppedClock) Now() clock.Instant { return c.fake.Now() }

func (c *steppedClock) AfterFunc(d time.Duration, call func()) clock.Timer {
	return c.fake.AfterFunc(d, func() {
		c.ringing.RLock()
		defer c.ringing.RUnlock()
		c.rang.Store(true)
		call()
	})
}

// advance reports whether any timer has rung since it was last called. Their calls have returned.
func (c *steppedClock) advance(d time.Duration) (rang bool) {
	c.fake.Advance(d)
	c.ringing.Lock()
	defer c.ringing.Unlock()
	return c.rang.Swap(false)
}

// skipFirstUse moves time on until the nodes' first use is recorded, which takes a second.
func (k *Kit) skipFirstUse() {
	recorded := make(chan struct{})
	go func() {
		defer close(recorded)
		_, _ = k.Client.Health(context.Background()) // It waits for that.
	}()
	for {
		select {
		case <-recorded:
			return
		case <-time.After(time.Millisecond):
			k.clock.advance(5 * step)
		}
	}
}
