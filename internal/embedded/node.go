// Package embedded is a Redis node inside the process, which follows a given
// clock and can be stopped, restarted and frozen.
//
// miniredis holds the data. Expiry, scripts, INFO and pub/sub are done here,
// since its own ignore the clock, are slow, or block. A node has no goroutine and
// no socket: a command runs inside the Write that completes it, so a node works
// in a [testing/synctest] bubble.
package embedded

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/clock"
)

// A Node is one Redis master. It is safe for concurrent use.
type Node struct {
	clock clock.Clock

	// mu guards the node and all its connections.
	mu      sync.Mutex
	state   state
	store   *store
	conns   []*conn
	waiting []request // came in while frozen
	scripts map[string]*script

	runID, replicationID string
	evictionPolicy       string
	started              time.Duration // wall time
}

type state int

const (
	running state = iota
	frozen
	stopped
	closed
)

type request struct {
	from *conn
	args []string
}

// New returns a running, empty node whose time is the wall time of c.
func New(c clock.Clock) *Node {
	n := &Node{clock: c, store: newStore()}
	n.start()
	return n
}

// Dial connects to the node, whatever the address. It fits pool.WithDialer.
func (n *Node) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return n.connect(network, address, false)
}

func (n *Node) connect(network, to string, ignoresFreeze bool) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.state >= stopped {
		return nil, &net.OpError{Op: "dial", Net: network, Addr: address(to), Err: syscall.ECONNREFUSED}
	}
	c := newConn(n)
	c.ignoresFreeze = ignoresFreeze
	n.conns = append(n.conns, c)
	return c, nil
}

// Do runs one command in database 0 and answers as redigo does. It works on a
// frozen node too, but not on a stopped one.
func (n *Node) Do(command string, args ...any) (any, error) {
	raw, err := n.connect("memory", "", true)
	if err != nil {
		return nil, err
	}
	client := redis.NewConn(raw, 0, 0)
	defer client.Close()
	return client.Do(command, args...)
}

// Freeze acts as SIGSTOP: dials and writes succeed, but nothing runs.
func (n *Node) Freeze() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.state == running {
		n.state = frozen
	}
}

// Frozen reports whether the node is frozen.
func (n *Node) Frozen() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.state == frozen
}

// Thaw runs the commands that came in while the node was frozen, in order, even
// those whose client has gone.
func (n *Node) Thaw() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.state != frozen {
		return
	}
	for _, r := range n.waiting {
		n.serve(r)
	}
	n.state, n.waiting = running, nil
}

// Stop kills the node: connections break, and dials are refused.
func (n *Node) Stop() { n.end(stopped) }

// Close stops the node for good.
func (n *Node) Close() { n.end(closed) }

// Restart replaces the node, in whatever state short of closed, with a new and empty one.
func (n *Node) Restart() { n.RestartFrom(Snapshot{}) }

// RestartFrom restarts the node with the keys of a snapshot, less those that
// have expired since.
func (n *Node) RestartFrom(snapshot Snapshot) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.state == closed {
		return
	}
	n.disconnect()
	n.store.restore(snapshot)
	n.start()
}

// Snapshot copies the keys, with their deadlines. A stopped node gives those
// that it had when it stopped.
func (n *Node) Snapshot() Snapshot {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.store.snapshot(n.clock.Now().Wall)
}

func (n *Node) start() {
	n.state, n.started = running, n.clock.Now().Wall
	n.runID, n.replicationID = newID(), newID()
	n.scripts = map[string]*script{}
}

func (n *Node) end(final state) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.state = max(n.state, final)
	n.disconnect()
}

func (n *Node) disconnect() {
	for _, c := range slices.Clone(n.conns) {
		c.hangUp()
	}
	n.waiting = nil
}

func (n *Node) accept(r request) {
	if n.state == frozen && !r.from.ignoresFreeze {
		n.waiting = append(n.waiting, r)
	} else {
		n.serve(r)
	}
}

func (n *Node) serve(r request) {
	r.from.session.now = n.clock.Now().Wall
	r.from.deliver(r.from.execute(r.args))
}

func newID() string {
	var id [20]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}
