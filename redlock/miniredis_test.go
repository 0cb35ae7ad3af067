package redlock_test

import (
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

func TestMiniredisWorksWithTheTwoWaivers(t *testing.T) {
	c, err := redlock.Open([]string{miniredis.RunT(t).Addr()}, redlock.UnsafeAllowUnknownUptime(), redlock.UnsafeNoGuard())
	require.NoError(t, err)
	defer c.Close()
	for range 2 {
		lease, err := c.Mutex("a").TryLock(t.Context())
		require.NoError(t, err)
		require.ErrorIs(t, errorOf(c.Mutex("a").TryLock(t.Context())), redlock.ErrTaken)
		require.NoError(t, lease.Unlock(t.Context()))
	}
}
