package redlock

import (
	"context"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/holding"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A follower lets redlocktest move a client's time on by hours at once.
type follower struct{ *Client }

func (f follower) Settle(node int) { f.group.Link(node).Do(context.Background(), ping) }

func (f follower) PrepareLeap(d time.Duration) {
	for _, h := range f.holds.all() {
		terms := h.terms(h.lock())
		h.unlock()
		won, life := (*holding.State).Renewed, h.settings.ttl+d
		if h.settings.manual {
			won, life = (*holding.State).Confirmed, time.Millisecond
		} else if h.settings.maxHold > 0 {
			life = min(life, h.settings.ttl+h.settings.maxHold-terms.Start.Sub(h.state.Since()))
		}
		terms.Question = h.claim.Renew(h.grant.Value, life)
		c := &confirmation{hold: h, ctx: h.first.values}
		c.won = func(s *holding.State, start clock.Instant, yes vote.Set) { won(s, start.Add(d), yes) }
		c.begin(terms).round.Wait(context.Background())
	}
}

func (f follower) Leapt() {
	for _, h := range f.holds.all() {
		h.tick()
	}
	f.queues.WakeAll()
}
