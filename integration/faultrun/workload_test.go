//go:build unix

package faultrun

import (
	"context"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

const (
	longestRest = 100 * time.Millisecond
	longestWait = 3 * ttl
	// replayWithin outlasts the guard time, after which a node from a snapshot votes again.
	replayWithin   = 4 * time.Second
	resumeWorkload = "resumed"
	// longTTL outlasts the guard time.
	longTTL = 5 * guard / 2
)

// Workloads share names, so that each type of lock meets the others.
var (
	mutexNames = []string{"a", "b", "c", "d", "e", "f", "g", "h"}
	readLock   = Claim{Names: []string{"document"}, Mode: redlock.Read}
	writeLock  = exclusive("document")
	permit     = Claim{Names: []string{"pool"}, Mode: redlock.Permit, Permits: 3}
)

// Every client runs each of the workloads on a goroutine.
var workloads = []struct {
	name string
	turn func(worker, context.Context)
}{
	{"mutex", func(w worker, ctx context.Context) { w.use(ctx, w.anyMutex()) }},
	{"multi", func(w worker, ctx context.Context) { w.use(ctx, exclusive(w.some(mutexNames, 2, 3)...)) }},
	{"read", func(w worker, ctx context.Context) { w.use(ctx, readLock) }},
	{"write", func(w worker, ctx context.Context) { w.use(ctx, writeLock) }},
	{"permit", func(w worker, ctx context.Context) { w.use(ctx, permit) }},
	{"permit", func(w worker, ctx context.Context) { w.use(ctx, permit) }},
	{"leader", worker.lead},
	{"leader", worker.lead},
	{"unrenewed", worker.leadWithoutRenewal},
	{"reentered", worker.reenter},
	{"detached", worker.handOver},
}

// A worker is one goroutine of a client.
type worker struct {
	*client
	chance
	workload string
}

func exclusive(names ...string) Claim { return Claim{Names: names, Mode: redlock.Exclusive} }

func (w worker) anyMutex() Claim { return exclusive(w.oneOf(mutexNames...)) }

func (w worker) use(ctx context.Context, claim Claim) {
	if lease, err := w.take(ctx, claim); succeeded(err) {
		w.begin(lease, claim, "").complete(ctx)
	}
}

// lead keeps a few locks held, with rivals waiting, whenever a fault may come.
func (w worker) lead(ctx context.Context) {
	claim := w.anyPost()
	if lease, err := w.locker(claim, redlock.WithTTL(w.oneOf(ttl, guard, longTTL))).Lock(ctx); succeeded(err) {
		h := w.begin(lease, claim, "")
		h.length = w.upTo(w.oneOf(ttl, ttl, guard, longTTL))
		h.complete(ctx)
	}
}

// leadWithoutRenewal has leases that must end early if they cannot be confirmed.
func (w worker) leadWithoutRenewal(ctx context.Context) {
	claim := w.anyPost()
	if lease, err := w.locks.Mutex(claim.Names[0], redlock.WithTTL(longTTL), redlock.WithoutRenewal()).Lock(ctx); succeeded(err) {
		h := w.beginUnbacked(lease, claim, "", longTTL-guard)
		h.length = w.upTo(w.oneOf(shortHold, shortHold, ttl, longTTL))
		h.complete(ctx)
	}
}

func (w worker) anyPost() Claim {
	return exclusive(w.oneOf("north", "east", "south", "west", "up", "down"))
}

// reenter works under the inner lease after the outer one is unlocked.
func (w worker) reenter(ctx context.Context) {
	claim := w.anyMutex()
	outer, err := w.take(ctx, claim)
	if !succeeded(err) {
		return
	}
	inner, err := w.locker(claim, redlock.WithReentry()).Lock(outer.Context())
	succeeded(outer.Unlock(ctx))
	if succeeded(err) {
		w.begin(inner, claim, "").complete(ctx)
	}
}

// handOver has names of its own too, since a lease that nobody resumes holds up its rivals.
func (w worker) handOver(ctx context.Context) {
	claim := w.oneOf(exclusive("parcel"), exclusive("parcel", "crate"), readLock, permit)
	if lease, err := w.take(ctx, claim); succeeded(err) {
		h := w.begin(lease, claim, "")
		h.work(ctx)
		h.detach(ctx)
	}
}

// resumeTwice races every other client for a hand-over, and later replays it.
func (w worker) resumeTwice(ctx context.Context, giver report) {
	resume := func() {
		if lease, err := w.locks.Resume(ctx, giver.HandOver); succeeded(err) {
			w.begin(lease, giver.Claim, giver.ID).complete(ctx)
		}
	}
	resume()
	if w.rest(ctx, replayWithin) {
		resume()
	}
}

// take gives up at any moment, so that some calls are cancelled in mid-vote.
func (w worker) take(ctx context.Context, claim Claim) (*redlock.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, w.upTo(w.oneOf(longestWait, longestWait, longestRest)))
	defer cancel()
	locker := w.locker(claim, redlock.WithFanout(w.oneOf(redlock.Sequential, redlock.Parallel)))
	if w.oneIn(4) {
		return locker.TryLock(ctx)
	}
	return locker.Lock(ctx)
}

func (w worker) locker(claim Claim, option redlock.Option) *redlock.Locker {
	switch name := claim.Names[0]; {
	case claim.Mode == redlock.Permit:
		return w.locks.Semaphore(name, claim.Permits, option)
	case claim.Mode == redlock.Read:
		return w.locks.RWMutex(name, option).Reader()
	case len(claim.Names) > 1:
		return w.locks.MultiMutex(claim.Names, option)
	default:
		return w.locks.Mutex(name, option)
	}
}
