package redlocktest

import (
	"context"
	"fmt"
	"time"

	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/redlock"
)

const awaitLimit, awaitPause = time.Minute, 2 * time.Millisecond

// Stop kills nodes: their connections break, and new ones are refused.
func (k *Kit) Stop(nodes ...int) {
	k.t.Helper()
	k.each(nodes, (*embedded.Node).Stop)
}

// Freeze makes nodes silent, as SIGSTOP or a partition would.
func (k *Kit) Freeze(nodes ...int) {
	k.t.Helper()
	k.each(nodes, (*embedded.Node).Freeze)
}

// Thaw lets frozen nodes catch up, and returns once the clients hear from them.
func (k *Kit) Thaw(nodes ...int) {
	k.t.Helper()
	k.each(nodes, (*embedded.Node).Thaw)
	k.awaitContact(nodes)
}

// Restart replaces nodes, stopped or not, with empty ones, and returns once the
// clients hear from them. Like real ones they grant nothing until the guard time
// is over; with default options, [Kit.Advance] 15 seconds to get past it.
func (k *Kit) Restart(nodes ...int) {
	k.t.Helper()
	k.each(nodes, (*embedded.Node).Restart)
	k.awaitContact(nodes)
}

// Flush empties running nodes, as FLUSHALL does. They too wait out the guard time.
func (k *Kit) Flush(nodes ...int) {
	k.t.Helper()
	k.each(nodes, (*embedded.Node).Flush)
	k.awaitContact(nodes)
}

// Evict has nodes evict every key that has an expiry, as a full cache may. A mutex
// survives that. Readers and permits are lost if it happens on a quorum.
func (k *Kit) Evict(nodes ...int) {
	k.t.Helper()
	k.each(nodes, func(node *embedded.Node) { node.Evict(func(_ string, volatile bool) bool { return volatile }) })
}

func (k *Kit) each(nodes []int, do func(*embedded.Node)) {
	k.t.Helper()
	for _, node := range nodes {
		if node < 0 || node >= Nodes {
			k.t.Fatalf("redlocktest: there is no node %d; they are 0 to %d", node, Nodes-1)
		}
		do(k.nodes[node])
	}
}

func (k *Kit) awaitContact(nodes []int) {
	k.t.Helper()
	for _, node := range nodes {
		_, err := k.nodes[node].Do("PING")
		k.must(err, "node %d is stopped, and needs a Restart", node)
		for _, client := range k.allClients() {
			k.await(client, fmt.Sprint("node ", node), func(health redlock.Health) bool { return health.Nodes[node].Role != "" })
		}
	}
}

// await returns once a client's health is as wanted, or the client is closed.
func (k *Kit) await(client *redlock.Client, what string, wanted func(redlock.Health) bool) {
	k.t.Helper()
	for limit := time.Now().Add(awaitLimit); ; time.Sleep(awaitPause) {
		health, err := client.Health(context.Background())
		if err != nil || wanted(health) {
			return
		}
		if time.Now().After(limit) {
			k.t.Fatalf("redlocktest: waited %v for %s: %+v", awaitLimit, what, health)
		}
	}
}
