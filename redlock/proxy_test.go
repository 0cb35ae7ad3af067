package redlock_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// A rewriting connection replaces text in what a server says.
type rewriting struct {
	net.Conn
	from, to string
}

func (c rewriting) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	return copy(data, strings.ReplaceAll(string(data[:n]), c.from, c.to)), err
}

func TestAServerThatIsTooOldIsNamedBeforeAnyGrant(t *testing.T) {
	withRig(t, func(r *rig) {
		c := r.clientOf([]*pool.Pool{r.pool("old", func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := r.nodes[0].Dial(ctx, network, address)
			return rewriting{conn, "redis_version:7.0.15", "redis_version:6.0.15"}, err
		})})
		require.ErrorContains(r, errorOf(c.Mutex("a").Lock(r.within(time.Minute))), "runs Redis 6.0.15, and the least that works is 6.2")
		health, err := c.Health(r.Context())
		require.NoError(r, err)
		assert.Negative(r, health.Spare)
	})
}

// shard passes commands on to a node, but for scripts with several keys.
func shard(client, node net.Conn) {
	defer node.Close()
	from, to := redis.NewConn(client, 0, 0), redis.NewConn(node, 0, 0)
	for {
		args, err := redis.Strings(from.Receive())
		if err != nil {
			return
		}
		reply := "-CROSSSLOT Keys in request don't hash to the same slot\r\n"
		if !strings.HasPrefix(args[0], "EVAL") || args[2] == "1" {
			text, _ := redis.String(to.Do(args[0], redis.Args{}.AddFlat(args[1:])...))
			reply = fmt.Sprintf("$%d\r\n%s\r\n", len(text), text)
		}
		if _, err := io.WriteString(client, reply); err != nil {
			return
		}
	}
}

func TestAProxyThatShardsKeysIsRefusedBeforeAnyGrant(t *testing.T) {
	withRig(t, func(r *rig) {
		c := r.clientOf([]*pool.Pool{r.pool("sharded", func(ctx context.Context, network, address string) (net.Conn, error) {
			node, err := r.nodes[0].Dial(ctx, network, address)
			near, far := net.Pipe()
			go shard(far, node)
			return near, err
		})})
		start := time.Now()
		require.ErrorContains(r, errorOf(c.Mutex("a").Lock(r.within(time.Minute))), "it spreads keys over shards")
		assert.Less(r, time.Since(start), time.Second)
		assert.Empty(r, r.copies("a"))
	})
}

func TestAPollingWaiterReservesNothingAndGetsTheLockOnceItIsFree(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		holder := r.lock(c.Mutex("a"))
		waited := r.start(func() error { return errorOf(c.Mutex("a", redlock.WithPolling()).Lock(r.Context())) })
		r.pass(time.Second)
		r.unlock(holder)
		assert.Empty(r, r.copies("a"), "another library's client could enter now")
		r.pass(250 * time.Millisecond)
		require.Len(r, waited, 1)
		require.NoError(r, <-waited)
	})
}
