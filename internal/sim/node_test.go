package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/internal/store"
)

// A disk is what a node restarts from.
type disk string

const (
	emptyDisk  disk = "empty"
	staleDisk  disk = "from a stale snapshot"
	intactDisk disk = "with its data"
)

// A node is a master. The world's nodeStates guards it.
type node struct {
	*embedded.Node
	world *world
	index int
	saved embedded.Snapshot
	down  bool
}

func (n *node) String() string { return fmt.Sprint("node", n.index) }

// save takes the snapshot that a stale disk holds.
func (n *node) save() {
	n.world.nodeStates.Lock()
	defer n.world.nodeStates.Unlock()
	n.saved = n.Snapshot()
}

func (n *node) freeze(d time.Duration) {
	n.world.logf("%v freezes for %v", n, d)
	n.Freeze()
	n.world.after(d, n.Thaw)
}

// crash stops the node for a while, unless it is the last one running that has
// the founding: a new client would then take what follows for a first boot.
func (n *node) crash(downtime time.Duration, from disk) {
	w := n.world
	w.nodeStates.Lock()
	defer w.nodeStates.Unlock()
	if !n.hasFounding() || slices.ContainsFunc(w.nodes, func(other *node) bool { return other != n && other.hasFounding() }) {
		n.stop(downtime, from)
	}
}

// stop is crash whatever the other nodes remember, with nodeStates locked.
func (n *node) stop(downtime time.Duration, from disk) {
	if n.down {
		return
	}
	w := n.world
	w.logf("%v crashes", n)
	n.Stop()
	n.down = true
	w.after(downtime, func() {
		w.nodeStates.Lock()
		defer w.nodeStates.Unlock()
		n.restart(from)
	})
}

func (n *node) restart(from disk) {
	n.world.logf("%v restarts %v", n, from)
	var snapshot embedded.Snapshot
	switch from {
	case intactDisk:
		snapshot = n.Snapshot()
	case staleDisk:
		snapshot = n.saved
	}
	if from != intactDisk {
		n.world.noteAmnesia()
	}
	n.RestartFrom(snapshot)
	n.down = false
}

// hasFounding is false for a node that is down. Without fail-overs, a node's record holds nothing else.
func (n *node) hasFounding() bool {
	exists, _ := redis.Bool(n.Do("EXISTS", store.UpdateRecord("", "", nil, nil).Keys[0]))
	return exists
}
