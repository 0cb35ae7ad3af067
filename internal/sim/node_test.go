package sim

import (
	"fmt"
	"strings"
	"testing/synctest"
	"time"

	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/internal/store"
)

const recordKey, tableKey = store.Marker + "node", store.Marker + "table"

// A disk is what a server starts from.
type disk string

const (
	emptyDisk  disk = "empty"
	staleDisk  disk = "from a stale snapshot"
	intactDisk disk = "with its data"
)

// A node is an address, and the master that it leads to. The world's nodeStates guards it.
type node struct {
	world  *world
	index  int
	server *embedded.Node
	relays []*relay
	saved  embedded.Snapshot
	down   bool
	thaws  time.Time
	policy policy
	// evictsFrom is when the clients have had time to notice the policy.
	evictsFrom time.Time
	// lostGeneration is what its record still said just after its latest loss.
	lostGeneration string
	// downBehind is the answer of behind while it is down.
	downBehind bool
}

func (n *node) String() string { return fmt.Sprint("node", n.index) }

// lock returns the function that unlocks.
func (n *node) lock() func() {
	n.world.nodeStates.Lock()
	return n.world.nodeStates.Unlock
}

func (n *node) do(command string, args ...any) (any, error) {
	defer n.lock()()
	return n.server.Do(command, args...)
}

// save takes the snapshot that a stale disk holds.
func (n *node) save() {
	defer n.lock()()
	n.saved = n.server.Snapshot()
}

func (n *node) freeze(d time.Duration) {
	defer n.lock()()
	if !n.mustBeReached() {
		n.world.logf("%v freezes for %v", n, d)
		n.server.Freeze()
		n.thaws = time.Now().Add(d)
		server := n.server
		n.world.after(d, func() {
			defer n.lock()()
			if server == n.server { // One that was replaced stays silent.
				server.Thaw()
			}
		})
	}
}

// forget does something that costs a running node its data, unless the promise rules that out.
func (n *node) forget(what event, lose func()) {
	defer n.lock()()
	if n.down || !n.mayForget() {
		return
	}
	n.world.logf("%v: %s", n, what)
	n.world.note(what)
	lose()
	n.noteLoss()
	n.world.noteIfAllIsLost()
}

func (n *node) flush() { n.forget(flushed, func() { n.server.Flush() }) }

// crash stops the node for a while, unless the promise rules that out.
func (n *node) crash(downtime time.Duration, from disk) {
	defer n.lock()()
	if n.down || !n.mayForget() {
		return
	}
	w := n.world
	w.logf("%v crashes", n)
	w.note(crashed)
	n.downBehind = from != intactDisk || n.behind()
	n.server.Stop()
	n.down = true
	if from != intactDisk {
		w.noteIfMarksAreLost()
	}
	w.noteIfAllIsLost()
	w.after(downtime, func() {
		defer n.lock()()
		w.logf("%v restarts %v", n, from)
		n.server.RestartFrom(n.contents(from))
		n.down = false
		if from != intactDisk {
			n.noteLoss()
		}
	})
}

func (n *node) contents(of disk) embedded.Snapshot {
	switch of {
	case intactDisk:
		return n.server.Snapshot()
	case staleDisk:
		return n.saved
	}
	return embedded.Snapshot{}
}

// replaceServer points the address at another server, whose uptime gives nothing away.
func (n *node) replaceServer(from disk) (old *embedded.Node) {
	const uptime = time.Hour
	c := n.world.newClock(1)
	c.Jump(-uptime)
	next := embedded.New(c)
	next.RestartFrom(n.contents(from))
	next.SetEvictionPolicy(string(n.policy))
	c.Jump(uptime)
	old, n.server = n.server, next
	return old
}

// move has new connections go to another server. The old one is dead, but its
// connections may hang for a while before they break.
func (n *node) move(from disk, hang time.Duration) {
	n.forget(moved, func() {
		old := n.replaceServer(from)
		n.relays = nil
		if hang == 0 || n.mustBeReached() {
			old.Close()
			return
		}
		old.Freeze()
		n.world.after(hang, old.Close)
	})
}

// swap acts as a proxy that fails over: the open connections go on, to another server.
func (n *node) swap(from disk) {
	synctest.Wait() // What the hosts are about to send is then on its way.
	n.forget(swapped, func() {
		if !n.quiet() {
			from = emptyDisk
		}
		n.server.Thaw() // A proxy owes an answer to every request.
		old := n.replaceServer(from)
		for _, r := range n.relays {
			r.redirect(n.server)
		}
		old.Close()
	})
}

// hasFounding is false for a node that is down.
func (n *node) hasFounding() bool {
	for field := range n.record() {
		if strings.HasPrefix(field, "founders:") {
			return true
		}
	}
	return false
}
