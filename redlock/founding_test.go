package redlock_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

func TestNodesThatAreSlowToConnectStillBecomeFounders(t *testing.T) {
	withRig(t, func(r *rig) {
		for i, node := range r.nodes {
			var err error
			r.pools[i], err = pool.Open(fmt.Sprint("node", i), pool.WithDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
				if err := timing.Sleep(ctx, clock.Real{}, 700*time.Millisecond, nil); err != nil {
					return nil, err
				}
				return node.Dial(ctx, network, address)
			}))
			require.NoError(r, err)
		}
		_, err := r.client().Mutex("a", redlock.WithTTL(time.Hour), redlock.WithoutRenewal()).Lock(r.within(10 * time.Second))
		require.NoError(r, err)
	})
}

func TestNoGrantCountsBeforeAFoundingIsOnAQuorum(t *testing.T) {
	withRig(t, func(r *rig) {
		require.NoError(r, r.client().Close())
		r.each(everyNode, func(node *embedded.Node) {
			fields, err := redis.Strings(node.Do("HKEYS", "~redlock:node"))
			require.NoError(r, err)
			for _, field := range fields {
				if strings.HasPrefix(field, "found") {
					require.NoError(r, errorOf(node.Do("HDEL", "~redlock:node", field)))
				}
			}
		})
		r.pass(time.Minute) // The other three could grant by age alone,
		r.freeze(3, 4)      // while these hold up the first use.
		r.lock(r.client().Mutex("a"))
		for _, node := range majority {
			fields, err := redis.Strings(r.nodes[node].Do("HKEYS", "~redlock:node"))
			require.NoError(r, err)
			require.Contains(r, strings.Join(fields, " "), "founders:")
		}
	})
}
