package sim

import (
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// The scenarios in this file steer towards races with lost data.

// anyLoss returns one of the ways in which a node loses data.
func (w *world) anyLoss() func(*node) {
	from := w.dice.pick(emptyDisk, staleDisk)
	return w.dice.pick(
		(*node).flush,
		func(n *node) { n.crash(w.dice.upTo(10*time.Millisecond), from) },
		func(n *node) { n.move(from, w.dice.pick(0, w.faultLength())) },
		func(n *node) { n.swap(from) })
}

func (w *world) lose(nodes []*node) {
	loss := w.anyLoss()
	for _, n := range nodes {
		loss(n)
	}
}

// anyTerms returns the options of a lease whose TTL may be well over the guard time.
func (w *world) anyTerms() []redlock.Option {
	options := []redlock.Option{redlock.WithTTL(w.dice.pick(w.ttl, 2*w.guard, longestTTLInGuards*w.guard))}
	if w.dice.oneIn(2) {
		options = append(options, redlock.WithoutRenewal())
	}
	return options
}

// forgottenGrant has a node of a holder's bare majority lose its data, out of the holder's sight.
func forgottenGrant(w *world) {
	holder, rival := w.meet()
	_, pivot, right := w.divide()
	holder.cut(right, forever)
	pivot[0].save()
	holder.hold(w.anyLock())
	if w.dice.oneIn(2) {
		// A rival that has just voted has no other reason to look at the node again.
		if held := rival.tryLock(w.working, mutexA); held != nil {
			held.unlock()
		}
	}
	holder.cut(pivot, forever)
	w.lose(pivot)
	rival.contend()
	time.Sleep(w.ttl)
}

// outlivedGuard has the nodes forget a holder that is cut off, and whose TTL outlasts their guard.
func outlivedGuard(w *world) {
	holder, rival := w.meet()
	holder.hold(w.anyLock(), w.anyTerms()...)
	time.Sleep(w.dice.upTo(w.guard))
	if w.dice.oneIn(3) {
		holder.suspend(w.guard + w.dice.upTo(time.Second))
	}
	holder.cut(w.nodes, forever)
	w.lose(w.nodes)
	rival.contend()
	time.Sleep(w.guard + 2*time.Second)
}

// totalLoss restarts every node empty, before hosts that remember the founding.
func totalLoss(w *world) {
	holder, rival := w.meet()
	holder.hold(w.anyLock())
	holder.cut(w.dice.shuffled(w.nodes)[w.dice.IntN(len(w.nodes)):], forever)
	for _, n := range w.nodes {
		n.crash(w.dice.upTo(w.ttl), emptyDisk)
	}
	rival.contend()
	time.Sleep(w.share(100, 200))
}

// falseFirstUse shows a newcomer nothing but empty nodes. Only the holder can tell it that they were in use.
func falseFirstUse(w *world) {
	w.calm, w.guard, w.ttl = true, w.dice.pick(w.guard, redlock.DefaultGuardTime, 3*redlock.DefaultGuardTime), longestTTL
	holder := w.join()
	holder.awaitFounding()
	holder.hold(w.anyLock(), w.anyTerms()...)
	// With a long guard time, the holder's last vote is long ago and its next is far off.
	// The worst moment is just after it has checked its nodes, as it does each second.
	time.Sleep(time.Duration(1+w.dice.IntN(4))*time.Second - settle + w.dice.upTo(time.Second))
	switch w.dice.IntN(4) {
	case 0:
		downtime := w.dice.upTo(w.guard)
		w.crashAll(w.nodes, downtime, emptyDisk)
		time.Sleep(downtime)
	case 1:
		w.lose(w.nodes)
	default: // No broken connection tells the holder.
		for _, n := range w.nodes {
			n.flush()
		}
	}
	time.Sleep(w.dice.pick(0, w.dice.upTo(time.Second/2)))
	w.join().contend()
	time.Sleep(2 * firstUse)
}

// abandonedServer moves the addresses away from servers that go on running. The
// rival comes once the holder has had its time to notice.
func abandonedServer(w *world) {
	const noticed = 30 * time.Second
	w.guard, w.ttl = redlock.DefaultGuardTime, redlock.DefaultGuardTime
	w.setNodeCount(w.dice.pick(1, 1, 1, 3))
	holder := w.join()
	holder.awaitFounding()
	holder.hold(w.anyLock())
	for _, n := range w.nodes {
		n.forget(abandoned, func() { n.replaceServer(emptyDisk) })
	}
	time.Sleep(noticed)
	w.join().contend()
	time.Sleep(w.guard + 2*firstUse)
}
