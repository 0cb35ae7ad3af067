package redlock_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

func (r *rig) details(err, reason error) (details *redlock.Error) {
	r.Helper()
	require.ErrorAs(r, err, &details)
	require.ErrorIs(r, details.Reason, reason)
	return details
}

func TestAnOutageGivesEachNodesCauseAndNoTimeToRetry(t *testing.T) {
	withRig(t, func(r *rig) {
		c, paths := r.routedClient()
		paths.cut(0, 2, 4)
		r.pass(time.Second)
		details := r.details(r.try(c.MultiMutex([]string{"a", "b"})), redlock.ErrNoQuorum)
		assert.Equal(r, []string{"a", "b"}, details.Names)
		assert.Zero(r, details.RetryAfter)
		var addresses []string
		for _, node := range details.Nodes {
			addresses = append(addresses, node.Address)
			require.ErrorIs(r, node.Err, errNoRoute)
		}
		assert.Equal(r, []string{"node0:6379", "node2:6379", "node4:6379"}, addresses)
	})
}

func TestRetryAfterIsWhenAQuorumVotesAgain(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.restart(0, 1)
		r.pass(3 * time.Second)
		r.restart(2, 3)
		r.pass(time.Second)
		details := r.details(r.try(c.Mutex("a")), redlock.ErrNoQuorum)
		assert.Len(r, details.Nodes, 4)
		assert.InDelta(r, redlock.DefaultGuardTime-4*time.Second, details.RetryAfter, float64(1500*time.Millisecond))
		r.pass(details.RetryAfter)
		r.lock(c.Mutex("a"))
	})
}

func TestRetryAfterIsWhenATakenLockExpires(t *testing.T) {
	for kind, locker := range lockKinds {
		t.Run(kind, func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				r.lock(c.Mutex("a", redlock.WithoutRenewal()))
				r.pass(4 * time.Second)
				details := r.details(errorOf(locker(r.client(), "a").Lock(r.within(time.Second))), redlock.ErrTaken)
				assert.Contains(r, details.Names, "a")
				assert.InDelta(r, 5*time.Second, details.RetryAfter, float64(time.Second))
			})
		})
	}
}
