package sim

import (
	"slices"
	"sync"
	"time"
)

// The scenarios in this file steer towards races around a job.

// dailyJob returns a job whose period outlasts the schedule.
func (w *world) dailyJob() job {
	return job{name: mutexA.names[0], period: day, atMostOnce: w.dice.oneIn(3)}
}

func (w *world) anyClockError() time.Duration {
	by := w.dice.pick(10*time.Second, 2*time.Hour, day, 2*day)
	return w.dice.pick(by, -by)
}

// tryJob makes one call, and waits for it no longer than a node takes to vote again.
func (h *host) tryJob(j job, t task) {
	ctx, cancel := h.withTimeout(h.world.working, 2*h.world.guard)
	defer cancel()
	h.oncePer(ctx, j, t)
}

// awaitCopies has the host look at its nodes, as an operator would, until each has the marks.
func (h *host) awaitCopies() {
	const looks = 100
	w := h.world
	copied := func() bool {
		w.nodeStates.Lock()
		defer w.nodeStates.Unlock()
		return !slices.ContainsFunc(w.nodes, (*node).behind)
	}
	for i := 0; i < looks && !copied(); i++ {
		_, _ = h.client.Health(w.working) // A node that is down is no surprise.
		time.Sleep(2 * settle)
	}
	if !copied() {
		w.fault(errNotCopied)
	}
}

// rollingRestart has every node lose its data in turn, between two calls.
func rollingRestart(w *world) {
	w.setNodeCount(max(3, len(w.nodes)))
	first, second := w.meet()
	j := w.dailyJob()
	first.tryJob(j, task{})
	for _, n := range w.dice.shuffled(w.nodes) {
		w.anyLoss()(n)
		w.dice.pick(first, second).awaitCopies()
	}
	first.tryJob(j, task{})
	second.tryJob(j, task{})
}

// partitionedJob marks a bare majority. One of those loses its data, and a rival sees none of the others.
func partitionedJob(w *world) {
	w.setNodeCount(max(3, len(w.nodes)))
	first, second := w.meet()
	j := w.dailyJob()
	left, pivot, right := w.divide()
	first.awaitCopies()
	first.cut(right, forever)
	first.tryJob(j, task{})
	if w.dice.oneIn(2) {
		first.leave(0)
	}
	if w.dice.oneIn(4) {
		w.crashAll(left, 2*w.guard, intactDisk)
	} else {
		second.cut(left, forever)
	}
	w.lose(pivot)
	time.Sleep(w.dice.between(0, w.guard))
	second.tryJob(j, task{})
	second.reconnect(left)
	second.tryJob(j, task{})
}

// wrongClock has a host with a wrong clock call before or after one whose clock is right.
func wrongClock(w *world) {
	wrong, right := w.meet()
	j := w.dice.pick(w.jobs...)
	wrong.setsClock = true
	by := w.anyClockError()
	wrong.setClock(by)
	for _, h := range w.dice.shuffled([]*host{wrong, wrong, right}) {
		h.tryJob(j, task{namesTick: w.dice.oneIn(3)})
	}
	wrong.setClock(-by)
	wrong.tryJob(j, task{})
}

// sharedLease makes many calls at once on one lease, for two jobs, while a rival calls for one of them.
func sharedLease(w *world) {
	leader, rival := w.meet()
	held := leader.lock(w.working, w.dice.pick(mutexA, mutexB, mutexAB), w.ttl)
	if held == nil {
		return
	}
	defer held.unlock()
	var calls sync.WaitGroup
	for i := range 8 {
		t := task{length: w.dice.upTo(settle), fails: w.dice.oneIn(3)}
		calls.Go(func() { held.oncePer(w.working, w.jobs[i%len(w.jobs)], t) })
	}
	rival.tryJob(w.jobs[1], task{length: settle})
	calls.Wait()
}

// interruptedMark cuts a host off just as its job ends, for a moment or for longer than its lease.
func interruptedMark(w *world) {
	holder, rival := w.meet()
	j, d := w.dailyJob(), w.share(10, w.dice.pick(30, 30, 200))
	held := holder.lock(w.working, mutexA, w.ttl)
	if held == nil {
		return
	}
	held.oncePer(w.working, j, task{atEnd: func() {
		holder.reconnect(w.nodes)
		holder.cut(w.nodes, d)
		w.after(d, func() { holder.reconnect(w.nodes) })
	}})
	held.unlock()
	rival.tryJob(j, task{})
}
