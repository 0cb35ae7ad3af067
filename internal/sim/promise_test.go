package sim

import (
	"slices"
	"time"
)

// This file keeps the faults within what the library promises. A fault that
// would step outside does not happen, so any overlap is the library's.

// mustBeReached reports whether no host may be cut off from the node, nor find it slow.
func (n *node) mustBeReached() bool {
	w := n.world
	return w.calm || w.anchor != nil && slices.Contains(w.shared, n)
}

// mayForget reports whether the node may lose its data, or stop. nodeStates is locked.
//
// The last founding may go only if no holder is ever cut off or paused, or if no host is new.
func (n *node) mayForget() bool {
	w := n.world
	if n == w.anchor {
		return false
	}
	isNew := func(h *host) bool { return !h.knowsFounding.Load() }
	return w.calm || !slices.ContainsFunc(w.hosts, isNew) || !w.remembered(nil) || w.remembered(n)
}

// quiet reports whether no exchange with the node is under way. Only then is a copy of
// its data, swapped in under the open connections, told from it at once. nodeStates is locked.
func (n *node) quiet() bool {
	busy := func(r *relay) bool { return slices.ContainsFunc(r.streams, (*stream).busy) }
	return time.Now().After(n.thaws) && !slices.ContainsFunc(n.relays, busy) && !slices.ContainsFunc(n.world.hosts, (*host).paused)
}

// remembered reports whether a running node that every host lists, other than
// this one, has a founding. nodeStates is locked.
func (w *world) remembered(except *node) bool {
	return slices.ContainsFunc(w.shared, func(n *node) bool { return n != except && n.hasFounding() })
}

// noteIfAllIsLost follows each loss of data. nodeStates is locked.
func (w *world) noteIfAllIsLost() {
	if !w.remembered(nil) {
		w.note(allLost)
		w.lostAll = true
	}
}

// admitsNewcomers is false while a new host could take a loss for a first use, with a holder out of touch.
func (w *world) admitsNewcomers() bool {
	w.nodeStates.Lock()
	defer w.nodeStates.Unlock()
	return w.calm || !w.lostAll || w.remembered(nil)
}
