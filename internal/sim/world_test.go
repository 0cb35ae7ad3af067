package sim

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
)

const (
	// longestTTL is that of a schedule. A host or a lease may have one of its own, of up to longestTTLInGuards guard times.
	longestTTL         = 3 * time.Second
	longestTTLInGuards = 4
	// firstUse is about how long the nodes take to be founded.
	firstUse = 1100 * time.Millisecond
	day      = 24 * time.Hour
	// forever outlasts any schedule.
	forever = time.Hour
)

// A world is the nodes, hosts and network of one schedule. The bubble's time is
// true time. Only the goroutine that plays the scenario uses the dice, or adds hosts.
type world struct {
	*recorder
	dice        dice
	driftFactor float64
	latency     time.Duration
	skew        time.Duration
	nodes       []*node
	hosts       []*host
	// The hosts take turns at the lists. The shared nodes are on each.
	lists  [][]*node
	shared []*node
	// anchor keeps its data. It is set if the lists differ by more than one added node.
	anchor *node
	// In a calm world, no host is ever cut off or paused.
	calm      bool
	mixedTTLs bool
	// runsJobs has the workers call the client's OncePer too, and some hosts' clocks go far wrong.
	runsJobs bool
	// locks are those that the workers take.
	locks []lock
	// jobs are those that they run. The first has the name of mutexA.
	jobs []job

	// working ends when the workers must stop.
	working  context.Context
	stopWork context.CancelFunc
	// workers take locks, faults end by themselves, and the background ends with the hosts.
	workers, faults, background sync.WaitGroup

	// nodeStates also guards lostAll, and changes to hosts.
	nodeStates sync.Mutex
	lostAll    bool
}

func newWorld(seed uint64) *world {
	const ms = time.Millisecond
	d := newDice(seed)
	w := &world{
		recorder: newRecorder(d.pick(300*ms, 800*ms, 1500*ms, longestTTL)), dice: d, locks: []lock{mutexA},
		driftFactor: d.pick(0.01, 0.01, 0.1), latency: d.pick(ms/10, ms/2, 5*ms), skew: d.pick(0, 50*ms, 5000*ms),
	}
	w.working, w.stopWork = context.WithCancel(context.Background())
	w.guard = d.pick(2000*ms, 2000*ms, 2000*ms, 2000*ms, 2500*ms, 4000*ms)
	w.setNodeCount(d.pick(1, 1, 1, 3, 3, 3, 3, 3, 3, 3, 4, 5))
	for _, name := range []string{mutexA.names[0], "report"} {
		w.jobs = append(w.jobs, job{name: name, period: d.pick(time.Second, 4*time.Second, time.Hour, day), atMostOnce: d.oneIn(3)})
	}
	if d.oneIn(4) {
		w.setPolicies(d.pick([]policy{volatileKeys}, []policy{allKeys}, []policy{noEviction, volatileKeys, allKeys})...)
	}
	return w
}

// setNodeCount is for before the first host joins.
func (w *world) setNodeCount(count int) {
	for i := len(w.nodes); i < count; i++ {
		w.nodes = append(w.nodes, &node{server: embedded.New(w.newClock(1)), world: w, index: i, policy: noEviction})
	}
	w.nodes = w.nodes[:count]
	w.lists, w.shared = [][]*node{w.nodes}, w.nodes
}

// newClock returns a clock whose rate is within the drift factor of every other.
// It favours one end of that range, 0 or 1: slow holders and fast nodes are the worst case.
func (w *world) newClock(favoured float64) *clock.Fake {
	c := clock.NewFake(1 + w.driftFactor*w.dice.pick(favoured, favoured, 1-favoured, w.dice.Float64()))
	c.Jump(w.dice.between(-w.skew, w.skew))
	return c
}

// share returns a random part of the TTL, between two percentages.
func (w *world) share(least, most int) time.Duration {
	percent := w.ttl / 100
	return w.dice.between(time.Duration(least)*percent, time.Duration(most)*percent)
}

// after ends a fault once d has passed.
func (w *world) after(d time.Duration, end func()) {
	w.faults.Go(func() {
		time.Sleep(d)
		end()
	})
}

func (w *world) liveHosts() []*host {
	return slices.DeleteFunc(slices.Clone(w.hosts), func(h *host) bool { return h.left })
}

// heal ends every fault, and stops the workers.
func (w *world) heal() {
	w.logf("the faults end")
	w.update(func(now time.Duration) { w.healed, w.nodeCount = now, len(w.nodes) })
	for _, h := range w.hosts {
		for _, r := range h.routes {
			r.heal()
		}
	}
	w.stopWork()
	w.faults.Wait()
	w.workers.Wait()
}

// expectProgress has each host that is left take a lock.
func (w *world) expectProgress() {
	// Enough for a dead connection to be noticed, stalled requests to land, and what they leave to expire.
	limit := 20*time.Second + (longestTTLInGuards+2)*w.guard
	for _, h := range w.liveHosts() {
		h.expectGrant(errNoProgress, w.dice.pick(w.locks...), limit)
	}
}

// expectGrant has the host take a lock within the limit, or else records that this promise is broken.
func (h *host) expectGrant(promise error, l lock, limit time.Duration) {
	if held := h.lock(context.Background(), l, limit); held != nil {
		held.unlock()
	} else {
		h.world.fault(fmt.Errorf("%w: %v waited %v for %v", promise, h, limit, l))
	}
}

// close ends every goroutine; the bubble fails if the library leaves one behind.
func (w *world) close() {
	for _, h := range w.liveHosts() {
		h.leave(0)
	}
	w.faults.Wait()
	w.background.Wait()
}
