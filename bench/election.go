package main

import (
	"context"
	"errors"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

const electionTTL = 500 * time.Millisecond

func election(b *bench) error {
	fleet, err := b.fleet(5)
	if err != nil {
		return err
	}
	if err := prime(fleet); err != nil {
		return err
	}
	trialOf := func(name string, dies bool) trial {
		return trial{name, func() (sample, error) {
			return drive(1, b.round, func(ctx context.Context, _ int) (time.Duration, error) {
				return failOver(ctx, fleet.Addrs(), dies)
			}), nil
		}}
	}
	all, err := b.alternate("election", []trial{trialOf("leader resigns", false), trialOf("leader dies", true)})
	if err != nil {
		return err
	}
	b.say("Five nodes, TTL %v. A leader that dies early in its term closes its client, which releases nothing.", electionTTL)
	b.results("time to the next leader", all, latencyColumn("median", 0.5), latencyColumn("worst", 1), errorsColumn)
	return nil
}

func failOver(ctx context.Context, nodes []string, dies bool) (time.Duration, error) {
	var clients [2]*redlock.Client
	for i := range clients {
		c, err := redlock.Open(nodes, redlock.WithTTL(electionTTL))
		if err != nil {
			return 0, err
		}
		defer c.Close()
		clients[i] = c
	}
	var (
		leader, follower = clients[0], clients[1]
		name             = freshName()
		left, succeeded  time.Time
		followerDone     = make(chan error, 1)
	)
	err := leader.Election(name).Run(ctx, func(context.Context) error {
		go func() {
			followerDone <- follower.Election(name).Run(ctx, func(context.Context) error {
				succeeded = time.Now()
				return nil
			})
		}()
		if err := awaitWaiters(ctx, leader, name, 1); err != nil {
			return err
		}
		if left = time.Now(); dies {
			return leader.Close()
		}
		return nil
	})
	if left.IsZero() || err != nil && !errors.Is(err, redlock.ErrClosed) {
		return 0, err
	}
	err = <-followerDone
	return succeeded.Sub(left), err
}

func awaitWaiters(ctx context.Context, c *redlock.Client, name string, waiters int) error {
	for {
		time.Sleep(10 * time.Millisecond)
		if status, err := c.Inspect(ctx, name); err != nil || status.Waiters >= waiters {
			return err
		}
	}
}
