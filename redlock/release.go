package redlock

import (
	"context"
	"errors"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/holding"
	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/vote"
)

// releaseGrace is how long Unlock still waits once its context has ended, so that
// a deferred Unlock with a spent context succeeds on healthy nodes.
const releaseGrace = 100 * time.Millisecond

var errUnconfirmed = errors.New("the release is not confirmed yet")

// Unlock ends the lease's context, then releases the lock, even if ctx has ended.
// It returns nil if the lock was held to the end, and a quorum is clear of it or it has
// gone straight to a waiting call of this client. It returns [ErrLost] if the lock had been lost,
// and [ErrNoQuorum] if too few nodes answered; they get the release when they are back, or the lock expires.
//
// A second Unlock touches nothing, and returns [ErrLost]. After [Client.Close] it
// releases nothing, and returns [ErrClosed] unless it was lost before. With
// [WithReentry], only the last Unlock releases.
func (l *Lease) Unlock(ctx context.Context) error {
	h := l.hold
	if h == nil {
		return errZeroValue
	}
	now := h.lock()
	if h.leases == 1 && h.minHoldLeft(now) > 0 {
		h.putCopies(h.state.Offer(h.client.group.Majority()).Copy, now)
	}
	err, grant, linger := l.check(), h.grant, h.minHoldLeft(now)
	if l.ended != nil {
		h.unlock()
		return err
	}
	if !l.end() || errors.Is(err, ErrClosed) {
		return err
	}
	h.dropDetached(h.client.group.Majority().All())
	if err != nil {
		h.client.group.Post(grant.Touched, h.releaseAfter(linger))
		return err
	}
	ctx = l.outlive(ctx)
	var round *quorum.Round
	if !h.pass(grant, now) {
		round = h.client.group.Release(h.releaseAfter(linger), grant.Touched, quorum.UntilDecided, now)
		if h.client.queues.Occupied() {
			h.client.queues.Released(h.lineKey())
		}
	}
	h.client.holds.remove(h)
	if h.observeHold(now); round != nil {
		err = h.awaitRelease(ctx, round)
	}
	h.client.logLoss(ctx, err)
	h.observe(ctx, EventRelease, now, err)
	return err
}

// outlive returns a context for the rest of a call that has just ended the lease, and perhaps ctx with it.
func (l *Lease) outlive(ctx context.Context) context.Context {
	if FromContext(ctx) == l {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

// releaseAfter returns the question that frees the lock, after linger if that is positive.
func (h *hold) releaseAfter(linger time.Duration) store.Question {
	if linger > 0 {
		return h.claim.Linger(h.grant.Value, linger+time.Millisecond, h.settings.keyLife())
	}
	return h.claim.Release(h.grant.Value, store.Last, h.settings.keyLife())
}

// minHoldLeft returns how much longer the lock must stay taken. The hold is locked.
func (h *hold) minHoldLeft(now clock.Instant) time.Duration {
	if h.noMinHold {
		return 0
	}
	return h.settings.minHold - now.Sub(h.state.Since())
}

func (h *hold) waiveMinHold() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.noMinHold = true
}

// Do runs work and unlocks, even if work panics. The context that work gets ends
// with ctx or with the lease, which [FromContext] finds in it.
//
// Do returns work's error. If the lock was lost meanwhile the error matches
// [ErrLost] too, even if work returned nil. A release that no quorum confirms is
// not an error: the work was protected, and the lock expires.
func (l *Lease) Do(ctx context.Context, work func(context.Context) error) error {
	if l.hold == nil {
		return errZeroValue
	}
	workErr, lockErr := l.do(ctx, work)
	return both(lockErr, workErr)
}

func (l *Lease) do(ctx context.Context, work func(context.Context) error) (workErr, lockErr error) {
	defer func() {
		// work may have unlocked or detached the lease itself.
		if err := l.Unlock(ctx); err != nil && !errors.Is(err, ErrNoQuorum) && !errors.Is(err, errUnlocked) {
			lockErr = err
		}
	}()
	if work == nil {
		return nil, errNoFunction
	}
	bound, over := l.bind(ctx)
	if over != nil {
		return nil, over
	}
	return work(bound), nil
}

func (h *hold) awaitRelease(ctx context.Context, round *quorum.Round) error {
	done := round.Done()
	select {
	case <-done:
	case <-ctx.Done():
		_ = timing.Sleep(context.WithoutCancel(ctx), h.client.config.clock, releaseGrace, done)
		select {
		case <-done:
		default:
			return interrupted(ctx, h.fail(ErrNoQuorum, errUnconfirmed))
		}
	}
	defer round.Free()
	if round.Outcome == vote.NoQuorum {
		return h.fail(ErrNoQuorum, round.Shortfall())
	}
	var gone vote.Set
	for node := range round.Tally.No.Nodes() {
		if !round.Answer(node).Repeat { // A repeat finds what its first copy removed.
			gone |= vote.Of(node)
		}
	}
	if round.Tally.Voters.Blocks(gone) {
		return h.fail(ErrLost, holding.ErrGone)
	}
	return nil
}
