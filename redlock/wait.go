package redlock

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/goredlock/go-redlock/internal/queue"
	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/vote"
)

// wait tries for the lock as a newcomer, then from a place in line.
func (a *acquisition) wait(ctx context.Context) (lease *Lease, err error) {
	queues := a.client.queues
	key := queue.Key{Kind: a.claim.Kind, Names: strings.Join(a.names, store.Marker), TTL: a.settings.ttl, Weight: a.settings.weight}
	if !queues.HasLine(key) {
		if lease, err = a.try(ctx, 0); !worthWaiting(ctx, err) {
			return lease, err
		}
	}
	waiter := queues.Join(key, a.client.arrivalTime(), a.reason)
	a.ticket, a.queued = waiter.Ticket, 0
	defer func() {
		// After an exclusive win there is no turn to pass on.
		a.dequeue(lease != nil && a.claim.Kind == store.Exclusive)
		waiter.Leave(lease != nil)
	}()
	for {
		var turn bool
		a.place, turn = waiter.Wait(ctx)
		if a.reason = waiter.Reason(); !turn {
			return nil, a.failed(ctx, a.reason)
		}
		if lease, err = a.try(ctx, 0); !worthWaiting(ctx, err) {
			return lease, err
		}
		if errors.Is(err, ErrTaken) {
			waiter.Failed(err, a.refusal.wait)
		} else {
			a.dequeue(false) // A waiter that cannot win must not hold up those that can.
			waiter.Failed(err, -1)
		}
	}
}

// poll tries for the lock as a newcomer, again and again.
func (a *acquisition) poll(ctx context.Context) (*Lease, error) {
	const leastPause, pauseJitter = 50 * time.Millisecond, 200 * time.Millisecond
	for {
		if lease, err := a.try(ctx, 0); !worthWaiting(ctx, err) {
			return lease, err
		}
		if timing.Sleep(ctx, a.client.config.clock, leastPause+vote.Jitter(pauseJitter), nil) != nil || !a.client.group.Granting() {
			return nil, a.failed(ctx, a.reason)
		}
	}
}

func (a *acquisition) dequeue(quiet bool) {
	if a.queued != 0 {
		a.client.group.Post(a.queued, a.claim.Leave(a.ticket, quiet))
		a.queued = 0
	}
}

func worthWaiting(ctx context.Context, err error) bool {
	if err == nil || errors.Is(err, ctx.Err()) {
		return false
	}
	shortfall, short := errors.AsType[*quorum.Shortfall](err)
	return short && !shortfall.Lasting || errors.Is(err, ErrTaken)
}

// arrivalTime goes by the nodes' clocks if the host's is far off, since a waiter whose clock is ahead would never come first.
func (c *Client) arrivalTime() time.Duration {
	const tolerated = 100 * time.Millisecond
	now := c.now()
	if lead := c.group.View().ClockError(now); lead.Abs() > tolerated {
		return now.Wall - lead
	}
	return now.Wall
}
