package cluster_test

import (
	"net"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
)

// A slotMove takes the steps of a resharding one by one, in the order that redis-cli does.
type slotMove struct {
	t        *testing.T
	cluster  *servers.Cluster
	from, to *servers.Server
}

func (m slotMove) begin(slots ...int) {
	m.set(m.to, slots, "IMPORTING", m.from)
	m.set(m.from, slots, "MIGRATING", m.to)
}

// carry moves half of a slot's keys, and at least one. It returns false if there were none.
func (m slotMove) carry(slot int) bool {
	keys, err := redis.Strings(m.from.Do("CLUSTER", "GETKEYSINSLOT", slot, 1000))
	require.NoError(m.t, err)
	if len(keys) == 0 {
		return false
	}
	host, port, err := net.SplitHostPort(m.to.Addr())
	require.NoError(m.t, err)
	do(m.t, m.from, "MIGRATE", redis.Args{host, port, "", 0, patience.Milliseconds(), "KEYS"}.AddFlat(keys[:(len(keys)+1)/2])...)
	return true
}

// finish needs the slots to be empty.
func (m slotMove) finish(slots ...int) {
	m.set(m.to, slots, "NODE", m.to)
	for _, master := range m.cluster.Masters {
		if master != m.to {
			m.set(master, slots, "NODE", m.to)
		}
	}
}

func (m slotMove) set(server *servers.Server, slots []int, state string, other *servers.Server) {
	conn, err := server.Dial(redis.DialReadTimeout(patience))
	require.NoError(m.t, err)
	defer conn.Close()
	for _, slot := range slots {
		require.NoError(m.t, conn.Send("CLUSTER", "SETSLOT", slot, state, other.ID()))
	}
	require.NoError(m.t, conn.Flush())
	for range slots {
		_, err := conn.Receive()
		require.NoError(m.t, err)
	}
}
