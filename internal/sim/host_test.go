package sim

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// A host is a process with one client. It is that client's clock too.
type host struct {
	*clock.Fake
	world  *world
	index  int
	client *redlock.Client
	routes []*route // by node, listed or not
	// list is an index of the world's lists.
	list int
	// knowsFounding is false for what the promise calls a new process.
	knowsFounding atomic.Bool
	// setsClock hosts are never suspended: with the one clock set back and the
	// other stopped, nothing could tell that a lease is over.
	setsClock bool
	// jumps has its wall clock before and after each time that it was set. The recorder guards it.
	jumps []time.Duration
	left  bool
	// lastUntil is when its latest lease from Lock was to end.
	lastUntil atomic.Int64
	// wakes is the end of the latest pause, or nil.
	wakes atomic.Pointer[time.Time]
}

// join starts a host, which knows nothing of the nodes' past. Any faults are there before its first dial.
func (w *world) join(faults ...func(*host)) *host {
	d := w.dice
	h := &host{Fake: w.newClock(0), world: w, index: len(w.hosts), list: len(w.hosts) % len(w.lists), setsClock: d.oneIn(4)}
	for _, n := range w.nodes {
		latency := d.between(w.latency/2, w.latency)
		r := &route{host: h, node: n, requests: lane{salt: d.Uint64(), latency: latency}, replies: lane{salt: d.Uint64(), latency: latency}}
		h.routes = append(h.routes, r)
	}
	var pools []*pool.Pool
	for _, n := range w.lists[h.list] {
		pools = append(pools, must(pool.Open(n.String(), pool.WithDialer(h.routes[n.index].dial))))
	}
	if d.oneIn(4) || w.change != "" {
		pools = d.shuffled(pools)
	}
	ttl := w.ttl
	if w.mixedTTLs {
		ttl = d.pick(w.ttl, w.ttl, longestTTL, 2*w.guard, longestTTLInGuards*w.guard)
	}
	for _, fault := range faults {
		fault(h)
	}
	h.client = must(redlock.New(pools,
		redlock.WithClock(h), redlock.WithTTL(ttl), redlock.WithGuardTime(w.guard), redlock.WithDriftFactor(w.driftFactor),
		redlock.WithFanout(d.pick(redlock.Sequential, redlock.Parallel)), redlock.WithReentry()))
	w.nodeStates.Lock()
	defer w.nodeStates.Unlock()
	w.hosts = append(w.hosts, h)
	w.logf("%v joins, on %v with a TTL of %v", h, w.lists[h.list], ttl)
	return h
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (h *host) String() string { return fmt.Sprint("host", h.index) }

// leave closes the client, after a shutdown that waits up to grace for its holders.
func (h *host) leave(grace time.Duration) {
	h.world.logf("%v leaves within %v", h, grace)
	h.left = true
	h.world.faults.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		if grace == 0 || h.client.Shutdown(ctx) != nil {
			_ = h.client.Close() // It always returns nil.
		}
	})
}

// stop acts as SIGSTOP: no timer rings and nothing is read, while both clocks go on.
func (h *host) stop(d time.Duration) {
	if !h.paused() {
		h.world.logf("%v stops for %v", h, d)
		h.wakes.Store(new(time.Now().Add(d)))
		h.world.after(d, func() {})
	}
}

// suspend stops the monotonic clock too.
func (h *host) suspend(d time.Duration) {
	if !h.paused() && !h.setsClock {
		h.stop(d)
		h.world.logf("%v is suspended meanwhile", h)
		h.Pause()
		h.world.after(d, h.Resume)
	}
}

func (h *host) setClock(by time.Duration) {
	if h.setsClock {
		h.world.logf("%v sets its wall clock by %v", h, by)
		h.world.update(func(time.Duration) {
			before := h.Now().Wall
			h.Jump(by)
			h.jumps = append(h.jumps, before, before+by)
		})
	}
}

func (h *host) everPaused() bool { return h.wakes.Load() != nil }

func (h *host) paused() bool { return h.everPaused() && time.Now().Before(*h.wakes.Load()) }

func (h *host) awaitWaking() {
	for h.paused() {
		time.Sleep(time.Until(*h.wakes.Load()))
	}
}

// AfterFunc holds timers back during a pause.
func (h *host) AfterFunc(d time.Duration, f func()) clock.Timer {
	return h.Fake.AfterFunc(d, func() {
		h.awaitWaking()
		f()
	})
}

func (h *host) sleep(ctx context.Context, d time.Duration) {
	_ = timing.Sleep(ctx, h, d, nil) // Callers look at ctx themselves.
	h.awaitWaking()
}

func (h *host) withTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return timing.WithTimeout(ctx, h, d, context.DeadlineExceeded)
}

// each applies a fault to the routes to these nodes.
func (h *host) each(nodes []*node, what string, fault func(*route)) {
	nodes = slices.DeleteFunc(slices.Clone(nodes), (*node).mustBeReached)
	h.world.logf("%v to %v: %s", h, nodes, what)
	for _, n := range nodes {
		fault(h.routes[n.index])
	}
}

func (h *host) cut(nodes []*node, d time.Duration) {
	h.each(nodes, "cut for "+d.String(), func(r *route) { r.cut(d) })
}

func (h *host) stallRequests(nodes []*node, d time.Duration) {
	h.each(nodes, "requests stall for "+d.String(), func(r *route) { r.requests.stall(d) })
}

// reconnect heals the routes, and breaks their old connections.
func (h *host) reconnect(nodes []*node) {
	h.each(nodes, "healed and reset", func(r *route) {
		r.heal()
		r.reset()
	})
}
