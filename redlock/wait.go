package redlock

import (
	"context"
	"errors"
	"time"

	"github.com/goredlock/go-redlock/internal/queue"
	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/vote"
)

// mostNewcomers keeps a burst of waiting calls from putting seconds of work ahead of a renewal.
const mostNewcomers = 4096

// wait tries for the lock as a newcomer, then from a place in line.
func (a *acquisition) wait(ctx context.Context) (lease *Lease, err error) {
	queues := a.client.queues
	if !queues.Occupied() || !queues.HasLine(a.lineKey()) {
		if lease, err = a.tryAsNewcomer(ctx); !worthWaiting(ctx, err) {
			return lease, err
		}
	}
	waiter := queues.Join(a.lineKey(), a.lineSettings(), a.client.arrivalTime(), a.reason)
	a.ticket, a.queued = waiter.Ticket, 0
	defer func() { a.leave(waiter, lease) }()
	for {
		turn := waiter.Wait(ctx)
		if turn.Passed != nil {
			if lease = a.accept(ctx, *turn.Passed); lease != nil {
				return lease, nil
			}
		}
		if a.reason = waiter.Reason(); turn.Over {
			return nil, a.failed(ctx, a.reason)
		}
		if a.place, a.patience = turn.Place, quorum.UntilLate; turn.Overdue {
			a.patience = quorum.UntilDecided
		}
		if lease, err = a.try(ctx, 0); !worthWaiting(ctx, err) {
			return lease, err
		}
		waiter.Failed(a.reason, a.standBack(err, turn.Overdue))
	}
}

func (a *acquisition) tryAsNewcomer(ctx context.Context) (*Lease, error) {
	newcomers := a.client.newcomers
	select {
	case newcomers <- struct{}{}: // This is quicker than a select that may block.
	default:
		select {
		case newcomers <- struct{}{}:
		case <-ctx.Done():
			return nil, a.failed(ctx, a.reason)
		}
	}
	defer func() { <-newcomers }()
	return a.try(ctx, 0)
}

// standBack takes a waiter that cannot win out of the nodes' queues, so that it does not hold up
// those that can. It keeps its ticket. It returns when to try again, or -1 for at the next poll.
func (a *acquisition) standBack(err error, overdue bool) time.Duration {
	const leastPause, pauseJitter = 15 * time.Millisecond, 30 * time.Millisecond
	switch {
	case a.inTheWay && !overdue:
		a.dequeue(false)
		return leastPause + vote.Jitter(pauseJitter)
	case errors.Is(err, ErrTaken):
		return a.refusal.wait
	}
	a.dequeue(false)
	return -1
}

func (a *acquisition) leave(waiter *queue.Waiter, lease *Lease) {
	// After an exclusive win there is no turn to pass on.
	a.dequeue(lease != nil && a.claim.Kind == store.Exclusive)
	if lease == nil {
		waiter.Leave()
	} else {
		waiter.Won(lease.hold.grant.PassUntil)
	}
}

// poll tries for the lock as a newcomer, again and again.
func (a *acquisition) poll(ctx context.Context) (*Lease, error) {
	const leastPause, pauseJitter = 50 * time.Millisecond, 200 * time.Millisecond
	for {
		if lease, err := a.tryAsNewcomer(ctx); !worthWaiting(ctx, err) {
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
