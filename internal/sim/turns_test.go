package sim

import (
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// The scenarios in this file are about who gets a lock next, and when.

// splitWeights has two quorums grant permits, so that the nodes disagree on which are free.
func splitWeights(w *world) {
	w.setNodeCount(max(3, len(w.nodes)))
	first, second := w.meet()
	left, _, right := w.divide()
	first.cut(right, forever)
	second.cut(left, forever)
	for range 3 {
		for _, h := range w.dice.shuffled(w.hosts) {
			h.hold(weighted(1 + w.dice.IntN(4)))
		}
		w.evict(w.nodes, w.anyKeys())
	}
	if w.dice.oneIn(2) {
		_, err := second.client.Break(w.working, mutexA.names[0])
		w.succeeded(err, "%v breaks the semaphore", second)
	}
	time.Sleep(w.ttl)
}

// largeAmongSmall asks for most of the permits, on healthy nodes, while small calls overlap without a gap.
func largeAmongSmall(w *world) {
	const turn = 200 * time.Millisecond
	w.meet()
	for i := range 4 {
		h, d := w.hosts[i%len(w.hosts)], w.dice.fork()
		w.workers.Go(func() {
			for w.working.Err() == nil {
				if held := h.lock(w.working, weighted(1), forever); held != nil {
					held.keep(w.working, d.between(turn/2, turn))
					held.unlock()
				}
			}
		})
	}
	time.Sleep(w.dice.between(turn, 2*turn))
	// Tickets go by clocks, so those of a host that is behind come first for that long.
	w.dice.pick(w.hosts...).expectGrant(errStarved, weighted(w.dice.pick(4, 5)), 10*turn+2*w.skew+2*w.ttl)
}

// minimumHold has a rival wait, on healthy nodes, for a lock whose holder has unlocked it or gone.
func minimumHold(w *world) {
	holder, rival := w.meet()
	least, asked := w.share(50, 250), time.Since(w.began)
	held := holder.lock(w.working, w.anyLock(), w.ttl, redlock.WithMinHold(least))
	if held == nil {
		return
	}
	// A node's clock may be fast, and it counts in whole ms.
	w.update(func(time.Duration) {
		held.minHold = asked + time.Duration(float64(least)/(1+w.driftFactor)) - 2*time.Millisecond
	})
	held.keep(w.working, w.dice.upTo(least))
	switch w.dice.IntN(3) {
	case 0:
		held.unlock()
	case 1:
		holder.leave(0)
	default:
		holder.cut(w.nodes, forever)
	}
	rival.expectGrant(errStarved, mutexA, max(least, w.ttl)+2*time.Second)
}
