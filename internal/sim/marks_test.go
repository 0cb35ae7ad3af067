package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"
)

// This file follows which nodes have yet to be given the done marks. All of it runs with nodeStates locked.

func (n *node) record() map[string]string {
	fields, _ := redis.StringMap(n.server.Do("HGETALL", recordKey)) // A node that is down has none.
	return fields
}

// behind is true from a loss of data until a client says, in the node's record, that
// it has copied the marks or that the node is a founder. The checker holds it to that.
func (n *node) behind() bool {
	if n.down {
		return n.downBehind
	}
	record := n.record()
	generation := record["generation"]
	if generation == "" || generation == n.lostGeneration {
		return true
	}
	for field, text := range record {
		if (strings.HasPrefix(field, "marks:") || strings.HasPrefix(field, "founders:")) && strings.Contains(text, generation) {
			return false
		}
	}
	return true
}

// noteLoss follows each loss of data.
func (n *node) noteLoss() {
	w := n.world
	n.lostGeneration = n.record()["generation"]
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
