package sim

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
)

// This file follows which nodes have yet to be given the done marks. All of it runs with nodeStates locked.

// restores returns the fields in which clients record that they have copied the marks to the node.
func (n *node) restores() map[string]string {
	fields, _ := redis.StringMap(n.server.Do("HGETALL", recordKey))
	maps.DeleteFunc(fields, func(field, _ string) bool { return !strings.HasPrefix(field, "marks:") })
	return fields
}

// behind reports whether no client has claimed to have copied the marks since the node was new or lost data.
func (n *node) behind() bool {
	if n.down {
		return n.downBehind
	}
	return maps.Equal(n.restores(), n.staleRestores)
}

// noteLoss follows each loss of data.
func (n *node) noteLoss() {
	w := n.world
	n.staleRestores = n.restores()
	w.update(func(now time.Duration) { w.amnesia = append(w.amnesia, now) })
	w.noteIfMarksAreLost()
}

func (w *world) noteIfMarksAreLost() {
	for _, list := range w.lists {
		if whole := slices.DeleteFunc(slices.Clone(list), (*node).behind); 2*len(whole) < len(list) {
			w.logf("of %v, only %v have the marks", list, whole)
			w.update(func(now time.Duration) { w.wipes = append(w.wipes, now) })
		}
	}
}
