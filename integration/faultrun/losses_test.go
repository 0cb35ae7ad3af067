//go:build unix

package faultrun

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/internal/store"
)

// The first nodes are caches, which evict beyond this size.
const cacheCount, cacheBytes = 2, 8 << 20

// few returns a minority of the nodes, or the only one.
func (n nemesis) few() servers.Fleet { return n.some(n.nodes, 1, max(1, n.majority()-1)) }

func (n nemesis) most() servers.Fleet {
	return n.some(n.nodes, n.majority(), max(n.majority(), len(n.nodes)-1))
}

// lose injects a fault that may cost these nodes their data. If no other node has
// the founding, it keeps new clients away until one has it again: with a holder
// cut off, they could not tell the loss from a first use.
func (n nemesis) lose(nodes servers.Fleet, inject func() error) error {
	// After the fault before, the nodes may not be granting yet, and there would be no lease to forget.
	seen := n.history.longHolds.Load()
	if err := await("a long hold", func() bool { return n.history.longHolds.Load() > seen }); err != nil {
		return err
	}
	if slices.ContainsFunc(n.nodes, func(node *servers.Server) bool { return !slices.Contains(nodes, node) && hasFounding(node) }) {
		return inject()
	}
	n.launching.Lock()
	defer n.launching.Unlock()
	if err := await("every client to get a lock", n.noClientIsNew); err != nil {
		return err
	}
	if err := inject(); err != nil {
		return err
	}
	return await("the founding to be put back", func() bool { return slices.ContainsFunc(n.nodes, hasFounding) })
}

func hasFounding(node *servers.Server) bool {
	fields, _ := redis.Strings(node.Do("HKEYS", store.Marker+"node"))
	return slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(field, "founders:") })
}

func (n nemesis) loseEach(nodes servers.Fleet, how func(*servers.Server) error) error {
	return n.lose(nodes, func() error { return nodes.Each(how) })
}

// loseUnseen cuts half the hosts off first, so that they cannot put their locks
// back. Sometimes that outlasts the guard time.
func (n nemesis) loseUnseen(nodes servers.Fleet, how func(*servers.Server) error) error {
	return n.lose(nodes, func() error {
		var severed []*proxy.Proxy
		for _, h := range n.some(n.hosts, hostCount/2, hostCount/2) {
			severed = append(severed, h.links...)
		}
		defer impair(severed, sever)()
		err := nodes.Each(how)
		time.Sleep(n.oneOf(longestFault, guard+longestFault))
		return err
	})
}

func flush(node *servers.Server) error {
	_, err := node.Do("FLUSHALL")
	return err
}

func (n nemesis) killNodes() error {
	nodes := n.few()
	return n.lose(nodes, func() error { return n.interrupt(nodes, (*servers.Server).Kill, (*servers.Server).Start) })
}

func (n nemesis) restartFromSnapshots() error {
	staleness := n.upTo(ttl)
	return n.loseEach(n.some(n.nodes, 1, n.majority()), func(node *servers.Server) error {
		snapshot, err := node.Snapshot()
		if err != nil {
			return err
		}
		time.Sleep(staleness)
		return node.RestartFrom(snapshot)
	})
}

// moveAddress points the first address at a server that has long been running.
// The old one dies first, and comes back as the next standby.
func (n nemesis) moveAddress() error {
	old := n.nodes[0]
	return n.lose(servers.Fleet{old}, func() error {
		err := old.Kill()
		if os.Remove(n.directory) != nil {
			err = errors.Join(err, os.WriteFile(n.directory, nil, 0o600))
		}
		n.nodes[0], n.standby = n.standby, old
		// A dial that looked the address up before must not find the old server running.
		time.Sleep(guard)
		return errors.Join(err, old.Start())
	})
}

// evict overfills the nodes that are caches.
func (n nemesis) evict() error {
	return n.loseUnseen(n.nodes[:min(len(n.nodes), cacheCount)], overfill)
}

// overfill writes several times what fits, and then makes room again.
func overfill(node *servers.Server) error {
	const valueBytes = 32 << 10
	conn, err := node.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	value, keys := make([]byte, valueBytes), []any{}
	for i := range 4 * cacheBytes / valueBytes {
		keys = append(keys, fmt.Sprint("cached:", i))
		if _, err = conn.Do("SET", keys[i], value, "EX", 3600); err != nil {
			return err
		}
	}
	left, err := redis.Int(conn.Do("DEL", keys...))
	if left == len(keys) {
		return errors.New("the node evicted nothing")
	}
	return err
}
