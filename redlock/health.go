package redlock

import (
	"context"
	"errors"
	"slices"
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
	// GuardTime is this client's, and OtherGuardTimes are those of other clients that
	// lock here now. If they differ, a loss of data can give a lock two holders.
	GuardTime       time.Duration
	OtherGuardTimes []time.Duration
	// OtherLists are the other node lists with which clients lock here now.
	OtherLists []OtherList
}

// An OtherList is another client's node list. It is expected during a change of list.
// While it lasts, votes need enough of the shared nodes as well as a quorum.
type OtherList struct {
	// ID is a digest of its addresses.
	ID   string
	Size int
	// Shared are those of this client's nodes that it is seen to have.
	Shared []string
}

// NodeHealth is the state of one node. What it did not say is zero.
type NodeHealth struct {
	Address, Role, Version string
	RoundTrip              time.Duration
	// ClockOffset is how far its wall clock is ahead of this host's.
	ClockOffset time.Duration
	// Votes says that it has just run a whole lock cycle, and that its grant counts.
	Votes bool
	// Reason is why it does not vote, and what to change.
	Reason error
	// VotesAt is when it will, if it only has to wait.
	VotesAt time.Time
	// SharesServerWith is another slot of its cluster that is on the same master, so that one failure costs both.
	SharesServerWith string
	// MayEvict says that it may evict keys, or does not say. That is safe, and a little slower.
	MayEvict bool
	// Restoring says that it has yet to get the other nodes' done marks.
	Restoring bool
}

// Health checks every node now, in a second at most, or two at a first use. The lack
// of a quorum is a finding, not an error.
func (c *Client) Health(ctx context.Context) (Health, error) {
	if err := c.check(ctx); err != nil {
		return Health{}, err
	}
	var voting vote.Set
	health := Health{Quorum: c.group.Majority().Quorum(), GuardTime: c.config.Guard}
	c.group.Health(ctx, func(i int, f trust.Reading, objection error) {
		node := NodeHealth{
			Address: c.group.Address(i), Role: f.Role, Version: f.Version, RoundTrip: f.RoundTrip(),
			ClockOffset: f.ClockOffset(), MayEvict: f.MayEvict, Restoring: c.group.View().Restoring.Has(i),
			Votes: objection == nil, Reason: trust.WithRemedy(objection),
		}
		if young, ok := errors.AsType[*trust.Guarded](objection); ok {
			node.VotesAt = young.VotesAt
		}
		if other := c.group.View().SharingServer(i); other != 0 {
			node.SharesServerWith = c.group.Address(other.First())
		}
		if node.Votes {
			voting |= vote.Of(i)
		}
		health.Nodes = append(health.Nodes, node)
	})
	if err := c.check(ctx); err != nil {
		return Health{}, err
	}
	view := c.group.View()
	health.Spare = view.Voters.Spare(voting)
	for _, other := range view.Others {
		if other.Guard != health.GuardTime && !slices.Contains(health.OtherGuardTimes, other.Guard) {
			health.OtherGuardTimes = append(health.OtherGuardTimes, other.Guard)
		}
		if other.List != view.List && !slices.ContainsFunc(health.OtherLists, func(list OtherList) bool { return list.ID == other.List }) {
			health.OtherLists = append(health.OtherLists, c.otherList(other))
		}
	}
	return health, nil
}

func (c *Client) otherList(other trust.Other) OtherList {
	list := OtherList{ID: other.List, Size: other.Size}
	for node := range other.Shared.Nodes() {
		list.Shared = append(list.Shared, c.group.Address(node))
	}
	return list
}
