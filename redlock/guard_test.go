package redlock_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

func TestRestartedNodesWaitOutALockWithoutRenewalThatOutlastsTheGuardTime(t *testing.T) {
	withClient(t, func(r *rig, rival *redlock.Client) {
		options := []redlock.Option{redlock.WithTTL(3 * time.Minute), redlock.WithoutRenewal()}
		holder, paths := r.routedClient()
		lease := r.lock(holder.Mutex("a", options...))
		paths.cut(everyNode...) // It can put no copy back.
		r.restart(majority...)

		require.NoError(r, errorOf(rival.Mutex("a", options...).Lock(r.within(5*time.Minute))))
		assert.Negative(r, time.Until(lease.Until()), "the first lease still runs")
	})
}

// A client that is cut off from the Sentinels sees its master become a successor long before
// they name it. Until they do, the other master grants locks.
func TestASuccessorsGuardTimeStartsOnlyOnceItsSentinelsNameIt(t *testing.T) {
	withRig(t, func(r *rig) {
		var (
			named    atomic.Value
			promoted atomic.Bool
		)
		// Each client reaches one master only, so neither copies a lock to the other.
		clientAt := func(master string, server dialer) (*redlock.Client, *route) {
			toSentinel := &route{server: sentinel(&named)}
			named.Store(master)
			return r.clientOf([]*pool.Pool{r.pool("redis+sentinel://sentinel?master_name=main",
				func(ctx context.Context, network, address string) (net.Conn, error) {
					switch address {
					case "sentinel:26379":
						return toSentinel.dial(ctx, network, address)
					case master + ":6379":
						return server(ctx, network, address)
					}
					return nil, errNoRoute
				})}), toSentinel
		}
		rival, toSentinel := clientAt("east", func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := r.nodes[0].Dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return promotable{newWire(r, 0, conn), &promoted}, nil
		})
		r.unlock(r.lock(rival.Mutex("a")))
		toSentinel.cut()
		r.pass(5 * time.Second)
		promoted.Store(true)

		holder, _ := clientAt("west", r.nodes[1].Dial)
		r.pass(2 * time.Minute)
		lease := r.lock(holder.Mutex("a", redlock.WithoutRenewal()))
		named.Store("east")
		toSentinel.mend()

		require.NoError(r, errorOf(rival.Mutex("a").Lock(r.within(2*time.Minute))))
		assert.Negative(r, time.Until(lease.Until()), "the lease from the other master still runs")
	})
}

// A promotable connection's server says in its INFO that it was a replica, once promoted is set.
type promotable struct {
	*wire
	promoted *atomic.Bool
}

func (c promotable) Read(data []byte) (int, error) {
	n, err := c.wire.Read(data)
	if c.promoted.Load() {
		copy(data, bytes.ReplaceAll(data[:n], []byte("master_replid2:0"), []byte("master_replid2:f")))
	}
	return n, err
}

// sentinel returns the only Sentinel of its group, which names the host that master holds.
func sentinel(master *atomic.Value) dialer {
	answer := func(command []string) string {
		switch command[min(1, len(command)-1)] {
		case "GET-MASTER-ADDR-BY-NAME":
			return fmt.Sprintf("*2\r\n+%s\r\n+6379\r\n", master.Load())
		case "MYID":
			return "+only\r\n"
		case "SENTINELS":
			return "*0\r\n"
		}
		return "-ERR unknown command\r\n"
	}
	return func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			commands := redis.NewConn(far, 0, 0)
			defer commands.Close()
			for {
				command, err := redis.Strings(commands.Receive())
				if err != nil {
					return
				}
				_, _ = io.WriteString(far, answer(command)) // The next read fails too.
			}
		}()
		return near, nil
	}
}
