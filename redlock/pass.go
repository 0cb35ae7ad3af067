package redlock

import (
	"context"
	"strings"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/queue"
	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/vote"
)

// longestPassing is how long after a vote is won its lock may go from call to call within
// the client, with no round trip. Other clients' waiters are kept back for no longer.
const longestPassing = 5 * time.Millisecond

// grantOf returns what a round that was won gives.
func (l *Locker) grantOf(round *quorum.Round, value string, touched vote.Set, now clock.Instant) queue.Grant {
	passing := min(longestPassing, l.settings.firstValidity()/10)
	// A minimum hold must not end early, and readers need not wait for each other.
	if l.settings.minHold > 0 || l.claim.Kind == store.Read {
		passing = 0
	}
	return queue.Grant{Value: value, Start: round.Start, PassUntil: now.Add(passing), Yes: round.Tally.Yes, Touched: touched}
}

func (l *Locker) lineKey() queue.Key {
	return queue.Key{Kind: l.claim.Kind, Names: strings.Join(l.names, store.Marker), TTL: l.settings.ttl, Weight: l.settings.weight}
}

func (l *Locker) lineSettings() queue.Settings {
	return queue.Settings{Terms: l.settings.terms, MinHold: l.settings.minHold, Label: l.settings.label}
}

// pass offers the lock, once its lease has been unlocked, to a call of this client that waits for it.
func (h *hold) pass(grant queue.Grant, now clock.Instant) bool {
	queues := h.client.queues
	return queues.Occupied() && !now.Reached(grant.PassUntil) && queues.Pass(h.lineKey(), h.lineSettings(), grant)
}

// accept returns the lease of a lock that was passed to this call, or else releases that lock.
func (a *acquisition) accept(ctx context.Context, grant queue.Grant) *Lease {
	now := a.client.now()
	lease := a.beginHold(ctx, grant, now, now)
	if lease == nil {
		a.client.group.Post(grant.Touched, a.claim.Release(grant.Value, store.Last, a.settings.keyLife()))
	} else {
		a.observe(ctx, EventAcquire, now, nil)
	}
	return lease
}
