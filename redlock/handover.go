package redlock

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/vote"
)

var (
	errReentered = errors.New("it has been locked again, and those leases are not unlocked")
	errSpent     = errors.New("the hand-over has expired, or has been resumed already")
	errSplit     = errors.New("others are resuming the hand-over too, and none has won yet")
)

// Detach ends the lease without releasing the lock, and returns a string with
// which [Client.Resume] takes the lock over, in any process, within one TTL.
// Whoever has the string can do so. After an error the lease is as it was.
// It waits for a slow node for up to a tenth of the TTL.
func (l *Lease) Detach(ctx context.Context) (string, error) {
	if err := l.Extend(ctx); err != nil {
		return "", err
	}
	h := l.hold
	now := h.lock()
	err := l.check()
	if err == nil && h.leases > 1 {
		err = h.fail(ErrInvalid, errReentered)
	}
	if err != nil {
		h.unlock()
		return "", err
	}
	l.end()
	h.dropDetached(h.client.group.Majority().All())
	h.awaitCopies(l.outlive(ctx))
	h.client.holds.remove(h)
	h.observeHold(now)
	return store.HandOver{
		Prefix: h.client.config.prefix, Names: h.names, Kind: h.claim.Kind, Value: h.grant.Value, TTL: h.settings.ttl,
	}.String(), nil
}

// awaitCopies lets the copies that are under way reach their nodes. The resumer has
// connections of its own, and could otherwise overtake them. The wait uses up the hand-over's life, so it is short.
func (h *hold) awaitCopies(ctx context.Context) {
	ctx, cancel := timing.WithTimeout(ctx, h.client.config.clock, h.settings.ttl/10, context.DeadlineExceeded)
	defer cancel()
	h.client.group.AskAll(h.confirmQuestion(), quorum.ForEveryAnswer).Wait(ctx)
}

// dropDetached removes the value that a resumed lease took over. A slow copy, or the
// rollback of a resumer that lost, may have put it on these nodes since.
func (h *hold) dropDetached(nodes vote.Set) {
	if h.detached != "" {
		drop := h.claim.Release(h.detached, "", 0)
		drop.Durable = false // It would pile up for a node that is down.
		h.client.group.Post(nodes, drop)
	}
}

// Resume takes over a lock from [Lease.Detach], with its TTL. Of all who try, one
// at most succeeds, and has a new fencing token; the rest get [ErrLost], as does a
// caller that comes too late. After [ErrNoQuorum] the string may be tried again.
func (c *Client) Resume(ctx context.Context, handOver string, options ...Option) (lease *Lease, err error) {
	l, err := c.readHandOver(handOver, options)
	if err != nil {
		return nil, err
	}
	began := c.now()
	defer func() { l.observe(ctx, EventWait, began, err) }()
	if err := l.enter(ctx); err != nil {
		return nil, err
	}
	defer c.holds.busy.Done()

	a := newAcquisition(l)
	return a.try(ctx, math.MaxInt) // Resumers ask all nodes at once, so they split the vote often.
}

func (c *Client) readHandOver(text string, options []Option) (l *Locker, err error) {
	h, err := store.ParseHandOver(text)
	switch {
	case c.group == nil:
		return nil, errZeroValue
	case err != nil:
		return nil, invalidf("the hand-over %w", err)
	case h.Prefix != c.config.prefix:
		return nil, invalidf("the hand-over is for the prefix %.100q, not %.100q", h.Prefix, c.config.prefix)
	}
	options = slices.Concat([]Option{WithTTL(h.TTL)}, options)
	switch modeOf(h.Kind) {
	case Read:
		l = c.RWMutex(h.Names[0], options...).Reader()
	case Permit:
		detached, _ := store.ParseValue(h.Value)
		l = c.Semaphore(h.Names[0], h.Kind.Permits(), append(options, WithWeight(detached.Permits.Count()))...)
	default:
		l = c.MultiMutex(h.Names, options...)
	}
	if l.err == nil && l.settings.ttl != h.TTL {
		return nil, invalidf("a lease is resumed with its own TTL, %v", h.TTL)
	}
	l.detached = h.Value
	return l, l.err
}

// takeOver swaps in a new value, then gives it a full TTL. Both votes are grants:
// a node that restarted from a snapshot may have the old value back. They are
// two, so that a loser lengthens the life of nothing.
func (a *acquisition) takeOver(ctx context.Context, terms quorum.Terms) (*Lease, error) {
	group, old := a.client.group, a.detached
	detached, _ := store.ParseValue(old)
	value := a.newValue(detached.Permits, terms.Start)
	// A snapshot brings the detached value back for up to its TTL, which may outlast the guard time.
	terms.MinAge = max(terms.MinAge, vote.AgeToGrant(a.settings.ttl, a.settings.driftFactor))
	if terms.Question = a.claim.Resume(old, value, a.settings.ttl); a.afterSplit {
		terms.Patience = quorum.ForEveryAnswer
	}
	round := group.Grant(terms, quorum.AllAtOnce).Wait(ctx)
	touched := round.Sent &^ round.Tally.No

	if round.Outcome == vote.Won {
		terms.Start, terms.Question = a.client.now(), a.claim.Renew(value, a.settings.keyLife())
		round = group.Grant(terms, quorum.AllAtOnce).Wait(ctx)
		if lease := a.holdIfWon(ctx, round, value, touched); lease != nil {
			return lease, nil
		}
	}
	group.Post(touched, a.claim.Unresume(old, value, a.settings.ttl))
	refusal := readResumeRefusal(round)
	if round.Outcome == vote.Refused {
		a.refusal = refusal
	}
	switch {
	case refusal.held:
		return nil, a.failed(ctx, a.fail(ErrLost, errSpent))
	case round.Tally.Yes|round.Tally.No == round.Tally.Voters.All():
		return nil, a.failed(ctx, a.fail(ErrNoQuorum, errSplit))
	}
	return nil, a.failed(ctx, a.fail(ErrNoQuorum, round.Shortfall()))
}
