package redlocktest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
)

const (
	// step is how far time moves before the clients may catch up.
	step = 10 * time.Millisecond
	// Of a long advance, only this much at each end is taken in steps. That is enough for a
	// default TTL or guard time to run out, and for a waiter to have its turn.
	stepped = 15 * time.Second
)

// Now returns the time of the clients and nodes, to compare with
// [redlock.Lease.Until]. It runs with real time, plus what [Kit.Advance] adds.
func (k *Kit) Now() time.Time { return k.clock.Now().Mono }

// Advance lets d pass for the clients and nodes, in far less real time. Leases
// that renew themselves stay held, if their TTL is 100 ms or more, and others run
// out. The deadlines of your own contexts and timers are not affected.
//
// Beyond 30 seconds, the middle of d passes at once. What falls due in it happens at its end.
func (k *Kit) Advance(d time.Duration) {
	k.t.Helper()
	if d < 0 {
		k.t.Fatalf("redlocktest: cannot advance by %v", d)
	}
	if leap := d - 2*stepped; leap > 0 {
		k.step(stepped)
		k.clock.leap(leap)
		d = stepped
	}
	k.step(d)
}

func (k *Kit) step(d time.Duration) {
	for ; d > 0; d -= step {
		if rang := k.clock.advance(min(d, step)); !rang {
			continue
		}
		for _, client := range k.clock.allFollowers() {
			for i, node := range k.nodes {
				if !node.Frozen() {
					client.Settle(i)
				}
			}
		}
	}
}

// A steppedClock tells whether any timer has rung, so that idle steps cost no round trip.
type steppedClock struct {
	fake *clock.Fake
	rang atomic.Bool
	// ringing is held by timers' calls, which real time sets off on other goroutines.
	ringing sync.RWMutex
	// leapt is the time that has passed at once, unseen by the timers.
	leapt atomic.Int64

	mu        sync.Mutex
	followers []timing.Follower
}

func newSteppedClock() *steppedClock { return &steppedClock{fake: clock.NewFake(1)} }

func (c *steppedClock) Now() clock.Instant { return c.fake.Now().Add(time.Duration(c.leapt.Load())) }

func (c *steppedClock) Follow(f timing.Follower) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.followers = append(c.followers, f)
}

func (c *steppedClock) allFollowers() []timing.Follower {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.followers
}

func (c *steppedClock) leap(d time.Duration) {
	followers := c.allFollowers()
	for _, f := range followers {
		f.PrepareLeap(d)
	}
	c.leapt.Add(int64(d))
	for _, f := range followers {
		f.Leapt()
	}
}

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
