package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/redlock"
)

// A policy says which keys a node may evict. Which of those it does evict is up
// to the dice, so one policy of each family stands for the rest.
type policy string

const (
	noEviction   policy = "noeviction"
	volatileKeys policy = "volatile-lru"
	allKeys      policy = "allkeys-lru"
)

// policyNoticed bounds the time for which a client may act on a policy that changed under its connection.
const policyNoticed = 5 * time.Second

// setPolicies is for before the first host joins.
func (w *world) setPolicies(choices ...policy) {
	for _, n := range w.nodes {
		n.policy = w.dice.pick(choices...)
		n.server.SetEvictionPolicy(string(n.policy))
	}
}

func (n *node) changePolicy(to policy) {
	if to != n.policy {
		n.forget(policyChanged, func() {
			n.policy, n.evictsFrom = to, time.Now().Add(policyNoticed)
			n.server.SetEvictionPolicy(string(to))
		})
	}
}

// evictionOf names the eviction of a key.
func evictionOf(key string) event {
	switch {
	case key == recordKey:
		return recordEvicted
	case key == tableKey:
		return tableEvicted
	case !strings.Contains(key, store.Marker):
		return lockEvicted
	case strings.Contains(key, "fence"):
		return counterEvicted
	case strings.Contains(key, "done"):
		return markEvicted
	}
	return otherEvicted
}

// evict drops the chosen keys, as far as the node's policy and the promise allow.
func (n *node) evict(chosen func(event) bool) {
	defer n.lock()()
	if n.down || n.policy == noEviction || time.Now().Before(n.evictsFrom) {
		return
	}
	w, mayForget := n.world, n.mayForget()
	var gone []string
	n.server.Evict(func(key string, volatile bool) bool {
		what := evictionOf(key)
		evicts := (volatile || n.policy == allKeys) && (mayForget || !what.losesData()) && chosen(what)
		if evicts {
			gone = append(gone, key)
		}
		return evicts
	})
	w.logf("%v evicts %q", n, gone)
	for _, key := range gone {
		w.note(evictionOf(key))
		if evictionOf(key).losesData() {
			n.noteLoss()
			w.noteIfAllIsLost()
		}
	}
}

func (w *world) evict(nodes []*node, chosen func(event) bool) {
	for _, n := range nodes {
		n.evict(chosen)
	}
}

func (e event) losesData() bool { return e == recordEvicted || e == tableEvicted }

// anyKeys returns a choice of keys to evict. Many spare the table and the record, so that the node goes on voting.
func (w *world) anyKeys() func(event) bool {
	vital := w.dice.pick(nil, nil, []event{tableEvicted}, []event{recordEvicted}, []event{tableEvicted, recordEvicted})
	odds := w.dice.pick(1, 1, 2)
	return func(e event) bool {
		if e.losesData() {
			return slices.Contains(vital, e)
		}
		return w.dice.oneIn(odds)
	}
}

// evictedLock evicts the keys of a holder that may not be there to put them back.
func evictedLock(w *world) {
	w.setPolicies(w.dice.pick(volatileKeys, allKeys, allKeys))
	holder, rival := w.meet()
	holder.hold(w.anyLock())
	if w.dice.oneIn(2) {
		holder.cut(w.nodes, forever)
	}
	w.evict(w.nodes, w.anyKeys())
	rival.contend()
	time.Sleep(w.ttl)
}

// changedPolicy has the nodes start to evict under a lock that they took without the table.
func changedPolicy(w *world) {
	w.setPolicies(noEviction)
	w.guard, w.ttl = redlock.DefaultGuardTime, redlock.DefaultGuardTime
	holder, rival := w.meet()
	holder.hold(w.anyLock())
	holder.cut(w.nodes, forever)
	for _, n := range w.nodes {
		n.changePolicy(allKeys)
	}
	time.Sleep(policyNoticed)
	w.evict(w.nodes, w.anyKeys())
	rival.contend()
	time.Sleep(firstUse)
}

// evictedMarks evicts what one holder leaves for the next: a done mark, the counter, a resume mark.
func evictedMarks(w *world) {
	w.skew = time.Minute
	w.setPolicies(volatileKeys, allKeys, allKeys)
	w.meet()
	evict := func() { w.evict(w.nodes, func(e event) bool { return !e.losesData() }) }
	for range 4 {
		h := w.dice.pick(w.hosts...)
		held := h.lock(w.working, mutexA, 2*w.ttl)
		if held == nil {
			continue
		}
		held.fence(w.working)
		held.oncePer(w.working, w.jobs[0], task{})
		evict()
		text, detached := held.detach(w.working)
		if !detached {
			held.unlock()
			continue
		}
		for _, heir := range w.hosts {
			resumed := heir.resume(w.working, mutexA, text)
			evict()
			if resumed != nil {
				resumed.unlock()
			}
		}
	}
}
