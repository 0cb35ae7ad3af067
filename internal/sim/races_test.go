package sim

import (
	"slices"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// The scenarios in this file steer towards races that random faults seldom make.
// They assert nothing themselves: the checker judges them like any other.

// settle is long enough for a few round trips, and for a new lease to reach every node.
const settle = 120 * time.Millisecond

// meet starts two hosts, and lets them find the nodes.
func (w *world) meet() (holder, rival *host) {
	holder, rival = w.join(), w.join()
	holder.awaitFounding()
	rival.awaitFounding()
	time.Sleep(settle)
	return holder, rival
}

// awaitFounding is for before any fault.
func (h *host) awaitFounding() {
	must(h.client.Health(h.world.working))
	h.knowsFounding.Store(true)
}

// divide returns two quorums' worth of nodes, left+pivot and pivot+right.
func (w *world) divide() (left, pivot, right []*node) {
	nodes := w.dice.shuffled(w.nodes)
	side := (len(nodes) - 1) / 2
	return nodes[:side], nodes[side : len(nodes)-side], nodes[len(nodes)-side:]
}

// anyLock returns a lock that excludes mutexA, which the rivals ask for.
func (w *world) anyLock() lock {
	return w.dice.pick(mutexA, mutexA, mutexAB, readerA, semaphoreA, weighted(3))
}

func (w *world) crashAll(nodes []*node, downtime time.Duration, from disk) {
	for _, n := range nodes {
		n.crash(downtime, from)
	}
}

// hold takes a lock and keeps it, in the background, until it is lost or the faults end.
// It returns once the lease has settled, or else with the host still waiting.
func (h *host) hold(l lock, options ...redlock.Option) {
	w, granted := h.world, make(chan struct{})
	w.workers.Go(func() {
		if held := h.lock(w.working, l, forever, options...); held != nil {
			close(granted)
			held.fence(w.working)
			held.keep(w.working, forever)
			held.unlock()
		}
	})
	select {
	case <-granted:
	case <-time.After(2 * settle): // A host that was idle first waits a while for a node that is silent.
	}
	time.Sleep(settle)
}

// expiryRace has a rival wait for the very moment at which a holder's keys expire.
func expiryRace(w *world) {
	holder, rival := w.meet()
	holder.hold(w.anyLock())
	rival.contend()
	time.Sleep(w.share(0, 50))
	switch w.dice.IntN(4) {
	case 0:
		holder.suspend(w.share(100, 150))
	case 1:
		holder.stop(w.share(100, 150))
	default:
		holder.cut(w.nodes, forever)
		holder.setClock(-w.share(0, 100))
	}
	time.Sleep(w.share(150, 200))
}

// falseFirstBoot shows a newcomer a quorum of empty nodes, while those with the founding are silent.
func falseFirstBoot(w *world) {
	w.ttl, w.guard = longestTTL, max(w.guard, longestTTL)
	w.setNodeCount(max(3, len(w.nodes)))
	holder := w.join()
	holder.awaitFounding()
	holder.hold(w.anyLock())
	time.Sleep(settle)
	left, pivot, right := w.divide()
	fresh := slices.Concat(pivot, right)
	holder.cut(fresh, forever)
	w.crashAll(fresh, w.dice.upTo(settle/10), emptyDisk)
	time.Sleep(settle)
	newcomer := w.join(func(h *host) { h.cut(left, forever) })
	newcomer.contend()
	time.Sleep(w.ttl)
}

// openVote has a node forget its grant to a rival whose vote is still open, and
// take the holder's copy instead. The rival's last grant comes when the holder's
// other copies have expired.
func openVote(w *world) {
	w.setNodeCount(max(3, len(w.nodes)))
	w.ttl = w.dice.between(time.Second, 2*time.Second).Truncate(time.Millisecond)
	holder, rival := w.meet()
	left, pivot, right := w.divide()
	holder.cut(pivot, forever)
	holder.hold(mutexA)
	holder.cut(right, forever)
	expiry := time.Now().Add(w.ttl)

	time.Sleep(w.share(15, 25))
	rival.stallRequests(left, 2*w.ttl)
	rival.stallRequests(right, time.Until(expiry))
	rival.contend()
	time.Sleep(settle)
	rival.cut(pivot, forever) // If it saw the loss, it would drop the grant.
	w.crashAll(pivot, w.dice.upTo(settle/10), emptyDisk)
	holder.reconnect(pivot)
	time.Sleep(w.ttl)
}

// lateRollback delivers the rollback of a failed attempt after a later attempt has won.
func lateRollback(w *world) {
	w.setNodeCount(max(3, len(w.nodes)))
	w.ttl = longestTTL
	holder, rival := w.meet()
	_, pivot, right := w.divide()
	first := rival.lock(w.working, mutexA, w.ttl)
	if first == nil {
		return
	}
	time.Sleep(settle)
	holder.stallRequests(pivot, w.share(30, 40))
	holder.hold(mutexA, redlock.WithFanout(redlock.Parallel))
	time.Sleep(settle)
	holder.reconnect(pivot)
	holder.cut(right, forever)
	first.unlock()
	time.Sleep(w.share(35, 45))
	rival.contend()
	time.Sleep(w.ttl)
}

// revocation takes a lock away on healthy nodes. Its renewals must not bring it back.
func revocation(w *world) {
	holder, operator := w.meet()
	held := holder.lock(w.working, w.anyLock(), w.ttl)
	if held == nil {
		return
	}
	defer held.unlock()
	time.Sleep(settle + w.share(0, 50))
	revoke := operator.client.UnsafeDelete
	if w.dice.oneIn(2) {
		revoke = operator.client.Break
		operator.contend()
	}
	if _, err := revoke(w.working, held.names[0]); w.succeeded(err, "%v revokes lease %d", operator, held.holder) {
		w.update(func(now time.Duration) { held.revoked = now })
	}
	time.Sleep(w.share(110, 150))
}

// skewedTokens passes a lock among hosts whose clocks disagree, each with a different quorum.
func skewedTokens(w *world) {
	w.skew = time.Minute
	w.meet()
	w.join().awaitFounding()
	for range 6 {
		h := w.dice.pick(w.hosts...)
		unseen, _, _ := w.divide()
		h.cut(unseen, forever)
		if held := h.lock(w.working, mutexA, 2*w.ttl); held != nil {
			held.fence(w.working)
			held.unlock()
		}
		h.reconnect(unseen)
	}
}

// staleHandOver brings a detached value back, from a snapshot, after it was resumed.
func staleHandOver(w *world) {
	giver, heir := w.meet()
	_, pivot, right := w.divide()
	held := giver.lock(w.working, w.anyLock(), w.ttl, redlock.WithTTL(w.dice.pick(w.ttl, w.ttl, 2*w.guard)))
	if held == nil {
		return
	}
	text, ok := held.detach(w.working)
	if !ok {
		held.unlock()
		return
	}
	pivot[0].save()
	heir.cut(right, forever)
	first := heir.resume(w.working, held.lock, text)
	heir.cut(pivot, forever)
	w.crashAll(pivot, w.dice.upTo(settle/10), staleDisk)
	time.Sleep(settle + w.dice.pick(0, w.guard+w.guard/5))
	for _, resumed := range []*holding{giver.resume(w.working, held.lock, text), first} {
		if resumed != nil {
			resumed.unlock()
		}
	}
}

// lateCopy delivers a duplicate of the giver's request after its lease was resumed and unlocked.
func lateCopy(w *world) {
	w.setNodeCount(max(3, len(w.nodes)))
	w.ttl = longestTTL
	giver, heir := w.meet()
	_, pivot, right := w.divide()
	giver.stallRequests(pivot, w.share(30, 50))
	held := giver.lock(w.working, w.anyLock(), w.ttl)
	if held == nil {
		return
	}
	time.Sleep(settle)
	if w.dice.oneIn(2) {
		w.after(settle, func() { giver.reconnect(pivot) })
	} else {
		giver.reconnect(pivot)
		time.Sleep(settle)
	}
	text, ok := held.detach(w.working)
	if !ok {
		held.unlock()
		return
	}
	time.Sleep(2 * settle)
	heir.cut(right, forever)
	for _, h := range []*host{heir, giver} {
		if resumed := h.resume(w.working, held.lock, text); resumed != nil {
			resumed.unlock()
		}
		time.Sleep(w.ttl / 2)
	}
}
