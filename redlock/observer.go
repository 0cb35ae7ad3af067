package redlock

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/trust"
)

// An Observer is told of each [Event] as it ends. ctx has the values of the call
// behind the event, and may have ended. An Observer runs on callers' goroutines and on
// one of the client's, several at once. A slow one delays those callers, and no renewal.
// It must neither panic nor call the client.
type Observer func(ctx context.Context, event Event)

// An Event is something that a client did or saw.
type Event struct {
	Kind EventKind
	// Names and Mode are the lock's. Names must not be changed.
	Names []string
	Mode  Mode
	// Node is an address, for [EventVote] and [EventNode].
	Node     string
	Start    time.Time
	Duration time.Duration
	// Err is nil for a success.
	Err error
}

// An EventKind says what an [Event] is about.
type EventKind int

// The kinds of event.
const (
	// EventWait is a whole call for a lock, with its waiting and all its attempts.
	EventWait EventKind = iota
	// EventAcquire is one attempt, or a lock that another call of the client passed on.
	EventAcquire
	// EventRenew is a renewal, or a call of Extend.
	EventRenew
	// EventFence is the making of a fencing token.
	EventFence
	// EventRelease is the release of a lock that was held to the end.
	EventRelease
	// EventHold is a lock's time in our hands. Err is set if it was lost, or the client closed.
	EventHold
	// EventVote is one node's answer to an attempt or a renewal. A no is
	// [ErrTaken] for the one and [ErrLost] for the other.
	EventVote
	// EventNode is a node that lost its vote, with the reason in Err, or has it back.
	EventNode
)

func (k EventKind) String() string {
	return nameOf(k, "wait", "acquire", "renew", "fence", "release", "hold", "vote", "node")
}

func (l *Locker) observe(ctx context.Context, kind EventKind, start clock.Instant, err error) {
	if observer := l.client.config.observer; observer != nil {
		observer(ctx, l.event(kind, start.Mono, l.client.now().Sub(start), err))
	}
}

func (l *Locker) event(kind EventKind, start time.Time, took time.Duration, err error) Event {
	return Event{Kind: kind, Names: l.names, Mode: modeOf(l.claim.Kind), Start: start, Duration: took, Err: err}
}

// observeLater is observe for what happens on the client's own goroutines.
func (l *Locker) observeLater(ctx context.Context, kind EventKind, start clock.Instant, err error) {
	if l.client.config.observer != nil {
		l.client.post(ctx, l.event(kind, start.Mono, l.client.now().Sub(start), err))
	}
}

func (c *Client) post(ctx context.Context, event Event) {
	c.events.post(func() { c.config.observer(ctx, event) })
}

// observeVote reports one node's answer. no is the error that stands for a no.
func (l *Locker) observeVote(ctx context.Context, ballot quorum.Ballot, no error) {
	c := l.client
	if c.config.observer == nil {
		return
	}
	event := l.event(EventVote, c.now().Mono.Add(-ballot.Took), ballot.Took, ballot.Err)
	if event.Node = c.group.Address(ballot.Node); event.Err == nil && !ballot.Yes {
		event.Err = no
	}
	c.post(ctx, event)
}

// observeHold reports a hold that its holder ended.
func (h *hold) observeHold(end clock.Instant) {
	if observer, since := h.client.config.observer, h.state.Since(); observer != nil {
		observer(h.first.values, h.event(EventHold, since.Mono, end.Sub(since), nil))
	}
}

// reportLoss reports a hold that was lost, or whose client closed.
func (h *hold) reportLoss(err error) {
	h.client.logLoss(h.first.values, err)
	h.observeLater(h.first.values, EventHold, h.state.Since(), err)
}

func (c *Client) logLoss(ctx context.Context, err error) {
	if errors.Is(err, ErrLost) {
		c.log(ctx, slog.LevelWarn, "redlock: lock lost", slog.Any("error", err))
	}
}

func (c *Client) log(ctx context.Context, level slog.Level, message string, attributes ...slog.Attr) {
	if logger := c.config.logger; logger != nil {
		c.logs.post(func() { logger.LogAttrs(ctx, level, message, attributes...) })
	}
}

func (c *Client) voteChanged(node int, reason error) {
	ctx, address := context.Background(), c.group.Address(node)
	if reason == nil {
		c.queues.WakeAll()
		c.log(ctx, slog.LevelInfo, "redlock: node votes again", slog.String("node", address))
	} else {
		c.log(ctx, slog.LevelWarn, "redlock: node lost its vote", slog.String("node", address), slog.Any("reason", reason))
	}
	if c.config.observer != nil {
		c.post(ctx, Event{Kind: EventNode, Node: address, Start: c.now().Mono, Err: reason})
	}
}

func (c *Client) otherSeen(other trust.Other, sameList bool) {
	ctx := context.Background()
	if !sameList {
		list := c.otherList(other)
		c.log(ctx, slog.LevelWarn, "redlock: another node list is in use", slog.String("list", list.ID), slog.Int("size", list.Size), slog.Any("shared", list.Shared))
	}
	if other.Guard != c.config.Guard {
		c.log(ctx, slog.LevelWarn, "redlock: another guard time is in use", slog.Duration("ours", c.config.Guard), slog.Duration("theirs", other.Guard))
	}
}
