package redlock

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
)

var errShared = errors.New("this needs an exclusive lock, not a read lock or a permit")

// Fence returns a token that is greater than that of every earlier holder of the
// name, and the same on each call. Send it with each write, and have the resource
// refuse any that is less than one it has seen: that stops a holder that was
// paused past its lease. Tokens are below 2^53, and are not consecutive.
//
// It is for exclusive locks. After [ErrNoQuorum] the lock is still held.
func (l *Lease) Fence(ctx context.Context) (int64, error) {
	h := l.hold
	if err := l.checkExclusive(); err != nil {
		return 0, err
	}
	token, err := l.keepToken(0)
	if token != 0 || err != nil {
		return token, err
	}
	start := h.client.now()
	if token, err = l.newToken(ctx); err == nil {
		token, err = l.keepToken(token)
	}
	h.observe(ctx, EventFence, start, err)
	return token, err
}

func (l *Lease) checkExclusive() error {
	switch {
	case l.hold == nil:
		return errZeroValue
	case l.hold.claim.Kind != store.Exclusive:
		return l.hold.fail(ErrInvalid, errShared)
	}
	return nil
}

// keepToken keeps the first token that any call comes by, and returns it while the lease is valid.
func (l *Lease) keepToken(token int64) (int64, error) {
	h := l.hold
	h.lock()
	defer h.unlock()
	if err := l.check(); err != nil {
		return 0, err
	}
	h.token = cmp.Or(h.token, token)
	return h.token, nil
}

// newToken leaves a token on a quorum. Every earlier holder left its own on a
// quorum too, so the first round reads a counter that is at least as great.
func (l *Lease) newToken(ctx context.Context) (int64, error) {
	proposal, highest, err := l.propose(ctx)
	if err == nil && highest >= proposal {
		proposal, _, err = l.propose(ctx)
	}
	return proposal, err
}

// propose raises the nodes' counters above any that the client has seen, and
// returns the highest that they had.
func (l *Lease) propose(ctx context.Context) (proposal, highest int64, err error) {
	h, c := l.hold, l.hold.client
	var last *confirmation
	err = l.confirm(ctx, func(terms quorum.Terms) *confirmation {
		proposal = c.tokens.next(terms.Start)
		terms.Question = h.claim.Fence(c.config.prefix, h.grant.Value, proposal)
		last = (&confirmation{hold: h, ctx: ctx}).begin(terms)
		return last
	})
	if err != nil {
		return 0, 0, err
	}
	for node := range c.group.Majority().Size() {
		highest = max(highest, last.round.Answer(node).Number())
	}
	c.tokens.raise(highest)
	return proposal, highest, nil
}

// A tokenSource is the highest token that a client has proposed or seen.
type tokenSource struct{ highest atomic.Int64 }

// next follows the wall clock, so that tokens rise even after every node has lost its counter.
func (s *tokenSource) next(now clock.Instant) int64 {
	s.raise(now.Wall.Microseconds())
	return s.highest.Add(1)
}

func (s *tokenSource) raise(to int64) {
	for {
		if highest := s.highest.Load(); to <= highest || s.highest.CompareAndSwap(highest, to) {
			return
		}
	}
}
