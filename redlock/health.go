package redlock

import (
	"context"
	"errors"
	"time"

	"github.com/goredlock/go-redlock/internal/trust"
	"github.com/goredlock/go-redlock/internal/vote"
)

// Health is the state of a client's nodes.
type Health struct {
	// Nodes are in the order given.
	Nodes []NodeHealth
	// Quorum is how many votes a lock needs.
	Quorum int
	// Spare is how many more nodes may fail. It is negative without a quorum.
	Spare int
}

// NodeHealth is the state of one node. What it did not say is zero.
type NodeHealth struct {
	Address, Role, Version string
	RoundTrip              time.Duration
	// ClockOffset is how far its wall clock is ahead of this host's.
	ClockOffset time.Duration
	// Votes says that its grant counts, for a lock with the client's TTL.
	Votes bool
	// Reason is why it does not vote, and what to change.
	Reason error
	// VotesAt is when it will, if it only has to wait.
	VotesAt time.Time
}

// Health checks every node now, in a second at most. The lack of a quorum is a
// finding, not an error.
func (c *Client) Health(ctx context.Context) (Health, error) {
	if err := c.check(ctx); err != nil {
		return Health{}, err
	}
	var voting vote.Set
	health := Health{Quorum: c.group.Voters().Quorum()}
	c.group.Health(ctx, func(i int, f trust.Reading, objection error) {
		node := NodeHealth{
			Address: c.group.Address(i), Role: f.Role, Version: f.Version, RoundTrip: f.RoundTrip,
			ClockOffset: f.ClockOffset, Votes: objection == nil, Reason: objection,
		}
		if young, ok := errors.AsType[*trust.Guarded](objection); ok {
			node.VotesAt = young.VotesAt
		}
		if node.Votes {
			voting |= vote.Of(i)
		}
		health.Nodes = append(health.Nodes, node)
	})
	if err := c.check(ctx); err != nil {
		return Health{}, err
	}
	health.Spare = c.group.Voters().Spare(voting)
	return health, nil
}
