package cluster_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"strconv"
	"sync"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
)

// Where a message on the cluster bus has the ID of its sender.
const senderStart, senderEnd = 40, 80

// A bus relays what the members of a cluster say to each other, so that it can
// part one from the rest while clients still reach them all.
type bus struct {
	loner *servers.Server
	mu    sync.Mutex
	// joined ends at the cut, and with it the loner's links.
	joined context.Context
	cut    context.CancelFunc
}

func newBus(t *testing.T, cluster *servers.Cluster, loner *servers.Server) *bus {
	b := &bus{loner: loner}
	b.join(t)
	var announced []string
	for _, member := range cluster.Members() {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		go b.serve(listener, member)
		port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
		do(t, member, "CONFIG", "SET", "cluster-announce-bus-port", port)
		announced = append(announced, member.Addr()+"@"+port)
	}
	eventually(t, func(t require.TestingT) {
		for _, member := range cluster.Members() {
			nodes, err := redis.String(member.Do("CLUSTER", "NODES"))
			require.NoError(t, err)
			for _, address := range announced {
				require.Contains(t, nodes, address)
			}
		}
	})
	return b
}

// join lets the loner talk, until the next cut.
func (b *bus) join(t *testing.T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.joined, b.cut = context.WithCancel(t.Context())
}

func (b *bus) serve(listener net.Listener, member *servers.Server) {
	for {
		caller, err := listener.Accept()
		if err != nil {
			return
		}
		go b.relay(caller, member)
	}
}

func (b *bus) relay(caller net.Conn, member *servers.Server) {
	defer caller.Close()
	messages := bufio.NewReader(caller)
	header, err := messages.Peek(senderEnd)
	if err != nil {
		return
	}
	life := context.Background()
	if member == b.loner || string(header[senderStart:]) == b.loner.ID() {
		b.mu.Lock()
		life = b.joined
		b.mu.Unlock()
	}
	callee, err := new(net.Dialer).DialContext(life, "tcp", member.BusAddr())
	if err != nil {
		return
	}
	defer callee.Close()
	defer context.AfterFunc(life, func() { _ = callee.Close() })()
	go func() {
		_, _ = io.Copy(callee, messages)
		_ = callee.Close()
	}()
	_, _ = io.Copy(caller, callee)
}
