package sim

import (
	"context"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// The scenarios in this file have several goroutines of a host wait for one lock, which Unlock passes among them.

// passedLocks has them cancel, fence, break, detach and overstay, while their hosts are paused or cut off.
func passedLocks(w *world) {
	const ms = time.Millisecond
	first, second := w.meet()
	l, maxHold := w.dice.pick(mutexA, mutexA, mutexAB, semaphoreA), w.dice.pick(0, 0, 60*ms, w.ttl)
	for i := range 7 {
		k := worker{host: []*host{first, first, second}[i%3], dice: w.dice.fork(), peers: w.liveHosts()}
		w.workers.Go(func() {
			for range 3 {
				// Some calls give up at about the time that they are passed the lock.
				if held := k.lock(w.working, l, k.dice.pick(forever, forever, k.dice.upTo(4*ms+8*w.latency)), redlock.WithMaxHold(maxHold)); held != nil {
					w.update(func(time.Duration) { held.maxHold = maxHold })
					k.useBriefly(w.working, held)
				}
			}
		})
	}
	time.Sleep(w.dice.upTo(10*ms + 10*w.latency))
	switch w.dice.IntN(5) {
	case 0:
		first.stop(w.share(1, 150))
	case 1:
		first.suspend(w.share(1, 150))
	case 2:
		first.cut(w.nodes, w.share(110, 150))
	case 3:
		_, err := second.client.Break(w.working, l.names[0])
		w.succeeded(err, "%v breaks %v", second, l.names[0])
	}
	time.Sleep(w.share(150, 200))
}

func (k worker) useBriefly(ctx context.Context, held *holding) {
	if held.passed || k.dice.oneIn(2) {
		held.fence(ctx)
	}
	held.keep(ctx, k.dice.upTo(time.Millisecond))
	switch k.dice.IntN(12) {
	case 0:
		held.keep(ctx, k.world.ttl*5/4)
	case 1:
		if k.handOver(ctx, held) {
			return
		}
	}
	held.unlock()
}

// farAmongPassers has a host that may be far away wait, on healthy nodes, among others that always have a call waiting.
func farAmongPassers(w *world) {
	const longHold = 100 * time.Millisecond
	first, second := w.meet()
	far := w.join(func(h *host) {
		latency := w.dice.pick(w.latency, 20*time.Millisecond)
		for _, r := range h.routes {
			r.requests.latency, r.replies.latency = latency, latency
		}
	})
	far.awaitFounding()
	for i := range 4 {
		k := worker{host: []*host{first, first, first, second}[i], dice: w.dice.fork()}
		w.workers.Go(func() {
			for w.working.Err() == nil {
				if held := k.lock(w.working, mutexA, forever); held != nil {
					if held.passed {
						held.fence(w.working)
					}
					held.keep(w.working, k.dice.pick(time.Millisecond, longHold))
					held.unlock()
				}
			}
		})
	}
	time.Sleep(w.dice.upTo(longHold))
	// Tickets go by clocks, so those of a host that is behind come first for that long.
	for _, h := range []*host{far, second} {
		h.expectGrant(errStarved, mutexA, 2*time.Second+2*w.skew)
	}
}
