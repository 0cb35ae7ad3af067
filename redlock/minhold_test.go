package redlock_test

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// assertFreeAt checks that "a" is taken until a time, and that a waiter gets it soon after.
func (r *rig) assertFreeAt(when time.Time) {
	r.Helper()
	rival := r.client().Mutex("a")
	require.NoError(r, errorOf(rival.Lock(r.within(time.Until(when)+time.Minute))))
	assert.WithinRange(r, time.Now(), when, when.Add(2*time.Second))
}

func TestEachKindOfLockIsKeptForItsMinimumHoldAndThenFreesItself(t *testing.T) {
	const long, short = 30 * time.Second, 3 * time.Second // The TTL lies between.
	unlock := func(r *rig, _ *redlock.Client, lease *redlock.Lease) {
		start := time.Now()
		r.unlock(lease)
		assert.Zero(r, time.Since(start), "Unlock waited")
		require.Error(r, lease.Context().Err())
	}
	die := func(r *rig, c *redlock.Client, _ *redlock.Lease) { require.NoError(r, c.Close()) }
	kinds := maps.Clone(lockKinds)
	kinds["weight"] = func(c *redlock.Client, name string, options ...redlock.Option) *redlock.Locker {
		return c.Semaphore(name, 5, append(options, redlock.WithWeight(3))...)
	}
	kinds["multi"] = func(c *redlock.Client, name string, options ...redlock.Option) *redlock.Locker {
		return c.MultiMutex([]string{"A", name}, options...)
	}
	for kind, locker := range kinds {
		for name, test := range map[string]struct {
			minimum, work time.Duration
			end           func(*rig, *redlock.Client, *redlock.Lease)
		}{
			"Unlock":                   {long, time.Second, unlock},
			"Unlock after renewals":    {long, 15 * time.Second, unlock},
			"Unlock within the TTL":    {short, time.Second, unlock},
			"Unlock after the minimum": {short, 5 * time.Second, unlock},
			"Close":                    {long, time.Second, die},
			"Close after renewals":     {long, 15 * time.Second, die},
			"Unlock and Close": {long, time.Second, func(r *rig, c *redlock.Client, lease *redlock.Lease) {
				unlock(r, c, lease)
				die(r, c, lease)
			}},
		} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				withClient(t, func(r *rig, c *redlock.Client) {
					lease := r.lock(locker(c, "a", redlock.WithMinHold(test.minimum)))
					free := time.Now().Add(max(test.minimum, test.work))
					r.pass(test.work)
					test.end(r, c, lease)
					r.assertFreeAt(free)
				})
			})
		}
	}
}

func TestAFailedAttemptIsNotKeptForTheMinimumHold(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		for _, node := range r.nodes[2:] {
			require.NoError(r, errorOf(node.Do("SET", "a", "another library's value")))
		}
		assertOnly(r.T, r.try(c.Mutex("a", redlock.WithMinHold(time.Hour))), redlock.ErrTaken)
		assert.Equal(r, []int{2, 3, 4}, r.copies("a"))
	})
}
