package redlock_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// lockKinds each make a lock that is stored in its own way.
var lockKinds = map[string]func(*redlock.Client, string, ...redlock.Option) *redlock.Locker{
	"mutex": (*redlock.Client).Mutex,
	"reader": func(c *redlock.Client, name string, options ...redlock.Option) *redlock.Locker {
		return c.RWMutex(name, options...).Reader()
	},
	"permit": func(c *redlock.Client, name string, options ...redlock.Option) *redlock.Locker {
		return c.Semaphore(name, 3, options...)
	},
}

// The holder renews on nodes 2, 3 and 4, while Break reaches 0, 1 and 2. The copies on 0 and 1
// are stale, with 3 s left to live, and the holder gets through to them before or after that.
func TestABrokenLeaseIsLostThoughHolderAndOperatorEachMissAMinority(t *testing.T) {
	for kind, locker := range lockKinds {
		for name, cutNext := range map[string][]int{"with the common node": nil, "without the common node": {2}} {
			for _, delay := range []time.Duration{time.Second, 4 * time.Second} {
				t.Run(fmt.Sprintf("%s/%s/mended after %v", kind, name, delay), func(t *testing.T) {
					withRig(t, func(r *rig) {
						holder, holderPaths := r.routedClient()
						operator, operatorPaths := r.routedClient()
						lease := r.lock(locker(holder, "a"))
						r.pass(100 * time.Millisecond)
						require.Equal(r, everyNode, r.copies("a"))
						holderPaths.cut(0, 1)
						operatorPaths.cut(3, 4)
						r.pass(7 * time.Second)
						require.NoError(r, lease.Context().Err())

						holderPaths.cut(cutNext...)
						status, err := operator.Break(r.Context(), "a")
						require.NoError(r, err)
						require.Len(r, status.Holders, 1)
						r.pass(delay)
						holderPaths.mend(0, 1)
						operatorPaths.mend(3, 4)

						r.pass(3 * validity)
						require.ErrorIs(r, context.Cause(lease.Context()), redlock.ErrLost)
						assert.NoError(r, r.try(operator.Mutex("a")))
					})
				})
			}
		}
	}
}
