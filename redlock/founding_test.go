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
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

func TestNodesThatAreSlowToConnectStillBecomeFounders(t *testing.T) {
	withRig(t, func(r *rig) {
		r.pass(time.Minute) // old enough for the default TTL, and not for a long one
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
		_, err := r.client().Mutex("a", redlock.WithTTL(time.Hour)).Lock(r.within(10 * time.Second))
		require.NoError(r, err)
	})
}

func TestNoGrantCountsBeforeAFoundingIsOnAQuorum(t *testing.T) {
	withRig(t, func(r *rig) {
		r.pass(time.Minute) // The other three could grant by age alone,
		r.freeze(3, 4)      // while these hold up the census.
		r.lock(r.client().Mutex("a"))
		for _, node := range majority {
			fields, err := redis.Strings(r.nodes[node].Do("HKEYS", "~redlock:node"))
			require.NoError(r, err)
			require.Contains(r, strings.Join(fields, " "), "founding:")
		}
	})
}
