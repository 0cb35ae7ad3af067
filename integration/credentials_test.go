package integration_test

import (
	"context"
	"flag"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

var longRotation = flag.Bool("long-rotation", false, "rotate passwords every 5 s for a minute")

func TestRotatingPasswordsCostNoLeaseAndNoWaiter(t *testing.T) {
	t.Parallel()
	rotations, interval := 4, time.Second
	if *longRotation {
		rotations, interval = 12, 5*time.Second
	}
	// With one node, no other can cover for a login that fails.
	s := siteOn(t, servers.NewFleet(t, 1, servers.WithUser("app", "secret0", "~*", "&*", "+@all")))
	var version, staleAnswers atomic.Int32
	connect := func() *redlock.Client {
		var lastSeen atomic.Int32
		credentials := pool.WithCredentials(func(context.Context) (string, string, error) {
			present := version.Load()
			answer := lastSeen.Swap(present) // The first answer after each rotation is stale.
			if answer != present {
				staleAnswers.Add(1)
			}
			return "app", fmt.Sprint("secret", answer), nil
		})
		return s.ready(s.connect(s.pools(s.nodes.Addrs(), credentials), redlock.WithTTL(3*time.Second)))
	}
	holder, other := connect(), connect()
	lease := lock(t, holder.Mutex("job"))
	waiter := start(t.Context(), other.Mutex("job").Lock)
	awaitWaiters(t, holder, "job", 1)

	for range rotations {
		s.do("ACL", "SETUSER", "app", "resetpass", fmt.Sprint(">secret", version.Add(1)))
		s.do("CLIENT", "KILL", "USER", "app")
		time.Sleep(interval)
		require.NoError(t, context.Cause(lease.Context()))
		require.Empty(t, waiter)
	}
	unlock(t, lease)
	unlock(t, granted(t, waiter))
	assert.Positive(t, staleAnswers.Load())
	t.Logf("%d rotations, %d stale answers", rotations, staleAnswers.Load())
}
