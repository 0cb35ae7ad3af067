package sim

import (
	"context"
	"sync"

	"github.com/goredlock/go-redlock/redlock"
)

// A worker is a goroutine that uses locks as a program might.
type worker struct {
	*host
	dice dice
	// peers are the hosts to which it can hand a lease over.
	peers []*host
}

func (w *world) startWorker(h *host) {
	k := worker{host: h, dice: w.dice.fork(), peers: w.liveHosts()}
	w.workers.Go(func() {
		for ctx := w.working; ctx.Err() == nil; k.sleep(ctx, k.dice.between(w.ttl/20, w.ttl)) {
			k.takeTurn(ctx, k.dice.pick(w.locks...))
		}
	})
}

func (k worker) takeTurn(ctx context.Context, l lock) {
	d, ttl := k.dice, k.world.ttl
	if k.world.runsJobs && d.oneIn(2) {
		k.oncePer(ctx, d.pick(k.world.jobs...), k.anyTask())
		return
	}
	options := d.pick(nil, nil, nil, []redlock.Option{redlock.WithoutRenewal()}, []redlock.Option{redlock.WithMaxHold(ttl)})
	switch d.IntN(12) {
	case 0:
		k.do(ctx, l, options)
	case 1:
		k.campaign(ctx)
	case 2:
		_, err := k.client.Break(ctx, l.names[0])
		k.world.succeeded(err, "%v breaks %v", k.host, l.names[0])
	case 3, 4, 5, 6:
		k.finish(ctx, k.tryLock(ctx, l, options...))
	default:
		k.finish(ctx, k.lock(ctx, l, d.upTo(4*ttl), options...))
	}
}

func (k worker) do(ctx context.Context, l lock, options []redlock.Option) {
	err := k.locker(l, options...).Do(ctx, k.workAs(tenure{lock: l, way: byDo}))
	k.world.succeeded(err, "%v calls Do on %v", k.host, l)
}

func (k worker) campaign(ctx context.Context) {
	err := k.client.Election(mutexA.names[0]).Run(ctx, k.workAs(tenure{lock: mutexA, way: byElection}))
	k.world.succeeded(err, "%v runs for election", k.host)
}

func (k worker) workAs(t tenure) func(context.Context) error {
	return func(ctx context.Context) error {
		k.use(ctx, k.took(t, redlock.FromContext(ctx), nil))
		return nil
	}
}

func (k worker) use(ctx context.Context, held *holding) {
	for range 1 + k.dice.IntN(3) {
		switch k.dice.IntN(6) {
		case 0, 1, 2:
			held.fence(ctx)
		case 3:
			held.extend(ctx)
		case 4:
			k.runJobs(ctx, held)
		}
		held.keep(ctx, k.dice.upTo(k.world.ttl*3/2))
	}
}

func (k worker) anyTask() task {
	return task{length: k.dice.upTo(k.world.ttl), fails: k.dice.oneIn(5), namesTick: k.dice.oneIn(4)}
}

// runJobs makes one call under a lease, or several at once, for one job or for both.
func (k worker) runJobs(ctx context.Context, held *holding) {
	if held.mode != redlock.Exclusive {
		return
	}
	var calls sync.WaitGroup
	for range k.dice.pick(1, 1, 3) {
		j, t := k.dice.pick(k.world.jobs...), k.anyTask()
		calls.Go(func() {
			// Two holders may each wait for the name of the other's job.
			ctx, cancel := k.withTimeout(ctx, 2*k.world.ttl)
			defer cancel()
			held.oncePer(ctx, j, t)
		})
	}
	calls.Wait()
}

// finish uses a lease, if there is one, and gets rid of it.
func (k worker) finish(ctx context.Context, held *holding) {
	if held == nil {
		return
	}
	k.use(ctx, held)
	switch k.dice.IntN(6) {
	case 0:
		if k.handOver(ctx, held) {
			return
		}
	case 1:
		// The inner lease must keep the lock when the outer one is unlocked.
		inner := held.reenter()
		defer k.finish(ctx, inner)
	}
	held.unlock()
}

// handOver gives the same string to several hosts.
func (k worker) handOver(ctx context.Context, held *holding) bool {
	text, ok := held.detach(ctx)
	if !ok {
		return false
	}
	for range 2 + k.dice.IntN(2) {
		heir := worker{host: k.dice.pick(k.peers...), dice: k.dice.fork(), peers: k.peers}
		k.world.workers.Go(func() {
			heir.sleep(ctx, heir.dice.upTo(k.world.ttl))
			heir.finish(ctx, heir.resume(ctx, held.lock, text))
		})
	}
	return true
}

// contend has a host wait for mutexA, fence and unlock, in the background.
func (h *host) contend() {
	h.world.workers.Go(func() {
		if held := h.lock(h.world.working, mutexA, forever); held != nil {
			held.fence(h.world.working)
			held.unlock()
		}
	})
}
