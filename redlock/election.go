package redlock

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/goredlock/go-redlock/internal/timing"
)

const watchInterval = 250 * time.Millisecond

// An Election chooses one leader among those who run for it. The leader is the
// holder of the mutex of its name; [WithLabel] can tell others how to reach it.
type Election struct{ mutex *Locker }

// Election returns the election of this name.
func (c *Client) Election(name string, options ...Option) *Election {
	return &Election{c.Mutex(name, options...)}
}

// Run waits to be elected, then calls lead with a context that ends with ctx or
// with the leadership. If that was lost, Run campaigns again once lead has
// returned. Otherwise it resigns, and returns lead's error. No outage ends it, unless
// the set-up has never worked for this client.
func (e *Election) Run(ctx context.Context, lead func(context.Context) error) error {
	if lead == nil {
		return errNoFunction
	}
	for {
		lease, err := e.mutex.Lock(ctx)
		if err != nil {
			return err
		}
		leadErr, lockErr := lease.do(ctx, lead)
		if !e.mutex.client.group.Granting() && errors.Is(leadErr, context.Canceled) {
			return ErrClosed
		}
		if !errors.Is(lockErr, ErrLost) || ctx.Err() != nil {
			return both(lockErr, leadErr)
		}
	}
}

// Leader returns who leads, or nil if nobody does. It may be out of date at once.
func (e *Election) Leader(ctx context.Context) (*Holder, error) {
	if err := e.mutex.invalid(); err != nil {
		return nil, err
	}
	status, err := e.mutex.client.Inspect(ctx, e.mutex.names[0])
	// With nodes down, a failed attempt's copy can be listed too, but after the leader's.
	if status.Mode != Exclusive || status.Holders[0].Broken {
		return nil, err
	}
	return &status.Holders[0], nil
}

// Watch yields the leader, or nil for none, now and after each change, until ctx
// ends. It looks four times a second, and so can miss a shorter term. An outage
// is yielded once, as an error, and the watch goes on; any other error ends it.
func (e *Election) Watch(ctx context.Context) iter.Seq2[*Holder, error] {
	type view struct {
		known, outage, led bool
		leader             Holder
	}
	return func(yield func(*Holder, error) bool) {
		for last := (view{}); ; {
			leader, err := e.Leader(ctx)
			next := view{known: true, outage: errors.Is(err, ErrNoQuorum), led: leader != nil}
			if leader != nil {
				next.leader = Holder{Host: leader.Host, PID: leader.PID, Label: leader.Label, Since: leader.Since}
			}
			fatal := err != nil && !next.outage
			if ctx.Err() != nil || (next != last || fatal) && !yield(leader, err) || fatal {
				return
			}
			last = next
			_ = timing.Sleep(ctx, e.mutex.client.config.clock, watchInterval, nil) // The next look sees ctx end.
		}
	}
}
