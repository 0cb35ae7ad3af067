//go:build unix

package faultrun

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/integration/servers"
)

const hostCount = 4

// A world is the nodes, and the hosts that lock on them.
type world struct {
	// nodes are on every host's list, and the extra one is on some. Lists that
	// differ by one added node are safe under any fault.
	nodes servers.Fleet
	extra *servers.Server
	// The first node's address leads to the standby next.
	standby   *servers.Server
	addresses []string
	// directory is a file that exists while that address leads to its second server.
	directory string
	hosts     []*host
	history   *history
	// launching is locked to replace a client, and to keep new ones away.
	launching sync.Mutex
}

// A host runs one client at a time, and has a link of its own to each server: the nodes, the extra one and the standby.
type host struct {
	chance
	name       string
	world      *world
	links      []*proxy.Proxy
	handOvers  chan report
	launches   int
	listsExtra bool
	client     *process
}

// newWorld returns once the clients have founded the nodes.
func newWorld(t *testing.T, nodeCount int, seeds *rand.Rand) *world {
	policies := fork(seeds).shuffled([]string{"volatile-ttl", "allkeys-random"})
	t.Log("the first node's policy is", policies[0])
	w := &world{extra: servers.New(t), standby: newCache(t, policies[0]), directory: filepath.Join(t.TempDir(), "moved")}
	for i := range nodeCount {
		if i < cacheCount {
			w.nodes = append(w.nodes, newCache(t, policies[i]))
		} else {
			w.nodes = append(w.nodes, servers.New(t))
		}
	}
	w.addresses = append(w.nodes.Addrs(), w.extra.Addr())
	w.history = &history{tenures: map[string]Tenure{}, detached: w.offer}
	for i := range hostCount {
		h := &host{chance: fork(seeds), name: fmt.Sprint("host", i+1), world: w, handOvers: make(chan report, 16)}
		for _, address := range append(slices.Clone(w.addresses), w.standby.Addr()) {
			h.links = append(h.links, proxy.New(t, address))
		}
		w.hosts = append(w.hosts, h)
	}
	t.Cleanup(func() { assert.NoError(t, w.stopClients()) })
	for _, h := range w.hosts {
		require.NoError(t, h.launch())
	}
	require.NoError(t, await("every client to get a lock", w.noClientIsNew))
	return w
}

func newCache(t *testing.T, policy string) *servers.Server {
	return servers.New(t, servers.WithArgs("--maxmemory", fmt.Sprint(cacheBytes), "--maxmemory-policy", policy))
}

func await(what string, done func() bool) error {
	for end := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			return fmt.Errorf("waited %v for %s", patience, what)
		}
	}
	return nil
}

// noClientIsNew reports whether each has had a lease, and so knows of the founding.
func (w *world) noClientIsNew() bool {
	var names []string
	for _, h := range w.hosts {
		names = append(names, h.client.name)
	}
	return w.history.everGranted.reach(1, names)
}

// offer gives a hand-over to every host, but for one that has stopped reading.
func (w *world) offer(giver report) {
	for _, h := range w.hosts {
		select {
		case h.handOvers <- giver:
		default:
		}
	}
}

func (w *world) stopClients() (err error) {
	for _, h := range w.hosts {
		if h.client != nil {
			err, h.client = errors.Join(err, h.client.stop()), nil
		}
	}
	return err
}

func (h *host) launch() (err error) {
	w := h.world
	h.launches++
	p := plan{Name: fmt.Sprint(h.name, ".", h.launches), Seed: h.Uint64(), Nodes: w.addresses, Directory: w.directory}
	if !h.listsExtra {
		p.Nodes = p.Nodes[:len(p.Nodes)-1]
	}
	for _, link := range h.links {
		p.Routes = append(p.Routes, link.Addr())
	}
	h.client, err = startProcess(p, w.history, h.handOvers)
	return err
}
