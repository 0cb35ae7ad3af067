package sim

import (
	"slices"
	"time"
)

// longestFault outlasts the usual TTLs and guard times, and the client's patience with a connection.
const longestFault = 4 * time.Second

// chaos runs workers on these locks under random faults, from the first boot on.
func chaos(locks ...lock) func(*world) {
	return func(w *world) {
		w.locks, w.mixedTTLs = locks, w.dice.oneIn(3)
		faults := []func(*world, *host){networkFault, networkFault, networkFault, nodeFault, nodeFault, hostFault}
		switch w.dice.IntN(8) {
		case 0, 1:
			w.changeLists(w.dice.pick(resizings, resizings, resizings, replacements, migrations))
		case 2:
			w.calm, faults = true, []func(*world, *host){nodeFault, loseEverything, newcomerFault}
		}
		if slices.ContainsFunc(w.nodes, func(n *node) bool { return n.policy != noEviction }) {
			faults = append(faults, evictionFault, evictionFault, evictionFault)
		}
		if w.runsJobs {
			faults = append(faults, clockFault)
		}
		for range w.dice.pick(2, 2, 3) {
			w.join()
		}
		for i := range 3 + w.dice.IntN(2) {
			w.startWorker(w.hosts[i%len(w.hosts)])
		}
		if !w.dice.oneIn(4) {
			time.Sleep(firstUse)
		}
		if w.change != "" {
			time.Sleep(w.dice.between(0, w.guard+noteLife))
		}
		for range 4 + w.dice.IntN(16) {
			victim := w.awaitMoment()
			w.dice.pick(faults...)(w, victim)
		}
		time.Sleep(w.ttl)
	}
}

func chaosOnJobs(w *world) {
	w.runsJobs = true
	chaos(mutexA)(w)
}

// awaitMoment returns the host that the next fault is for: often one that has just won a lock.
func (w *world) awaitMoment() *host {
	victim, granted := w.dice.pick(w.liveHosts()...), w.dice.pick(w.granted, nil)
	select {
	case <-time.After(w.dice.upTo(w.ttl)):
	case winner := <-granted:
		if !winner.left {
			victim = winner
		}
		time.Sleep(w.dice.between(1, 10*w.latency))
	}
	return victim
}

func (w *world) faultLength() time.Duration {
	return min(longestFault, w.share(0, w.dice.pick(50, 100, 200)))
}

func networkFault(w *world, h *host) {
	nodes, d := w.dice.shuffled(w.nodes), w.faultLength()
	split := 1 + w.dice.IntN(w.dice.pick(max(1, len(nodes)/2), len(nodes)))
	some, lasting := nodes[:split], " for "+d.String()
	switch w.dice.IntN(9) {
	case 0:
		h.cut(some, d)
	case 1: // a partition, with the other hosts on the other side
		for _, other := range w.liveHosts() {
			if other != h {
				other.cut(nodes[split:], d)
			}
		}
		h.cut(some, d)
	case 2, 3:
		h.stallRequests(some, d)
	case 4:
		h.each(some, "replies stall"+lasting, func(r *route) { r.replies.stall(d) })
	case 5:
		h.each(some, "requests are lost"+lasting, func(r *route) { r.requests.lose(d) })
	case 6:
		h.each(some, "replies are lost"+lasting, func(r *route) { r.replies.lose(d) })
	case 7:
		extra := w.dice.upTo(w.ttl / 4)
		h.each(some, "slower by "+extra.String()+lasting, func(r *route) {
			r.requests.slow(extra, d)
			r.replies.slow(extra, d)
		})
	case 8:
		h.reconnect(some)
		return
	}
	if w.dice.oneIn(2) {
		w.after(w.dice.between(0, d), func() { h.reconnect(some) })
	}
}

func nodeFault(w *world, h *host) {
	n := w.dice.pick(w.nodes...)
	switch w.dice.IntN(12) {
	case 0, 1:
		n.freeze(w.faultLength())
	case 2, 3, 4, 5:
		w.anyLoss()(n)
	case 6:
		loseEverything(w, h)
	case 7:
		n.changePolicy(w.dice.pick(noEviction, volatileKeys, allKeys))
	case 8:
		n.save()
		w.after(w.dice.upTo(w.ttl), func() { n.crash(0, staleDisk) })
	default:
		n.crash(w.dice.upTo(w.ttl), w.dice.pick(emptyDisk, emptyDisk, staleDisk, intactDisk))
	}
	w.dice.pick(w.nodes...).save()
}

func loseEverything(w *world, _ *host) { w.lose(w.nodes) }

func evictionFault(w *world, _ *host) {
	w.evict(w.dice.shuffled(w.nodes)[w.dice.IntN(len(w.nodes)):], w.anyKeys())
}

func hostFault(w *world, h *host) {
	switch w.dice.IntN(6) {
	case 0, 1:
		h.stop(w.faultLength())
	case 2, 3:
		h.suspend(w.faultLength())
		h.setClock(w.dice.between(-w.ttl, w.ttl))
	default:
		newcomerFault(w, h)
	}
}

// clockFault sets a wall clock far wrong for a while.
func clockFault(w *world, h *host) {
	by := w.anyClockError()
	h.setClock(by)
	w.after(w.faultLength(), func() { h.setClock(-by) })
}

// newcomerFault starts a host, which may take the place of h.
func newcomerFault(w *world, h *host) {
	if !w.admitsNewcomers() {
		return
	}
	if w.dice.oneIn(2) {
		h.leave(w.dice.pick(0, w.ttl))
	}
	w.startWorker(w.join(func(newcomer *host) {
		if w.dice.oneIn(2) {
			networkFault(w, newcomer)
		}
	}))
}
