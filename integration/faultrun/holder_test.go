//go:build unix

package faultrun

import (
	"context"
	"log"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

const (
	// Most holds are short, on both sides of the moment when a lock is copied to every node.
	shortHold = 30 * time.Millisecond
	// Long ones need renewals.
	longHold       = 2 * ttl
	longHoldsOneIn = 100
	lookEvery      = 50 * time.Millisecond
)

// A holder uses a lease, and reports all that it is entitled to believe.
type holder struct {
	chance
	report
	lease *redlock.Lease
	// length is how long it means to work.
	length time.Duration
	// unbacked is the end of Until that only holds while the context is alive.
	unbacked time.Duration
}

func (w worker) begin(lease *redlock.Lease, claim Claim, resumed string) *holder {
	return w.beginUnbacked(lease, claim, resumed, 0)
}

func (w worker) beginUnbacked(lease *redlock.Lease, claim Claim, resumed string, unbacked time.Duration) *holder {
	tenure := Tenure{ID: w.newID(), Claim: claim, From: now(), Resumed: resumed}
	h := &holder{w.chance, report{Tenure: tenure, Client: w.Name, Workload: w.workload}, lease, w.upTo(shortHold), unbacked}
	if w.oneIn(longHoldsOneIn) {
		h.length = w.upTo(longHold)
	}
	h.look()
	return h
}

// look reports the lease as lasting until it says, or for as long as its context is alive.
func (h *holder) look() (alive bool) {
	seen := now()
	if alive = h.lease.Context().Err() == nil; alive {
		h.To = max(h.To, seen)
	}
	h.To = max(h.To, Instant(h.lease.Until().Add(-h.unbacked).UnixNano()))
	h.send()
	return alive
}

func (h *holder) work(ctx context.Context) {
	end := time.Now().Add(h.length)
	if h.Mode == redlock.Exclusive && !h.oneIn(4) {
		h.fence(ctx)
	}
	for h.look() && ctx.Err() == nil && time.Now().Before(end) {
		time.Sleep(min(lookEvery, time.Until(end)))
	}
	if h.Token != 0 {
		h.fence(ctx)
	}
}

func (h *holder) fence(ctx context.Context) {
	token, err := h.lease.Fence(ctx)
	if !succeeded(err) {
		return
	}
	if h.Token != 0 && token != h.Token {
		log.Fatalf("%v, and then got token %d", h.Tenure, token)
	}
	h.Token = token
}

func (h *holder) complete(ctx context.Context) {
	h.work(ctx)
	h.leave()
	succeeded(h.lease.Unlock(ctx))
}

func (h *holder) detach(ctx context.Context) {
	h.leave()
	var err error
	if h.HandOver, err = h.lease.Detach(ctx); succeeded(err) {
		h.send()
	} else {
		succeeded(h.lease.Unlock(ctx))
	}
}

// leave must be on record before anyone else can enter.
func (h *holder) leave() {
	h.To = min(h.To, now())
	h.send()
}
