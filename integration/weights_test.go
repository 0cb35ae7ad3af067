package integration_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// weighted takes some of the six permits of "job".
func weighted(client *redlock.Client, weight int, options ...redlock.Option) *redlock.Locker {
	return client.Semaphore("job", 6, append(options, redlock.WithWeight(weight))...)
}

func TestAWeightedCallTakesAllItsPermitsOrNone(t *testing.T) {
	s := sharedSite(t)
	client := s.client(lasting)
	four := tryLock(t, weighted(client, 4))
	requireTaken(t, weighted(client, 3))
	two := tryLock(t, weighted(client, 2))
	requireTaken(t, client.Semaphore("job", 6))

	unlock(t, four)
	requireTaken(t, weighted(client, 5))
	unlock(t, tryLock(t, weighted(client, 4)))
	unlock(t, two)
	s.awaitNoKeys()
}

func TestAWeightedCallFindsPermitsThatAreScattered(t *testing.T) {
	const permits = 200
	client := sharedSite(t).client(lasting, longGuard)
	var leases []*redlock.Lease
	for range permits {
		leases = append(leases, tryLock(t, client.Semaphore("job", permits)))
	}
	for i := 0; i < permits; i += 2 {
		unlock(t, leases[i])
	}
	requireTaken(t, client.Semaphore("job", permits, redlock.WithWeight(permits/2+1)))
	tryLock(t, client.Semaphore("job", permits, redlock.WithWeight(permits/2)))
	requireTaken(t, client.Semaphore("job", permits))
}

func TestAWaitingLargeCallHoldsBackLaterSmallOnes(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	early := lock(t, weighted(client, 2))
	large := start(patiently(t), weighted(s.client(), 6).Lock)
	awaitWaiters(t, client, "job", 1)
	time.Sleep(overdue) // Until then, a busy machine may let the later call overtake.

	late := start(patiently(t), weighted(client, 1).Lock)
	awaitWaiters(t, client, "job", 2)
	requireTaken(t, weighted(s.client(), 1))
	unlock(t, early)
	all := granted(t, large)
	assert.Empty(t, late)
	unlock(t, all)
	granted(t, late)
}

func TestCallsOfMixedWeightsNeitherDeadlockNorExceedThePermits(t *testing.T) {
	s, weights := sharedSite(t), []int{1, 2, 2, 3, 4, 4, 6}
	clients := []*redlock.Client{s.client(), s.client(), s.client()}
	ctx := patiently(t)
	var inUse atomic.Int64
	require.NoError(t, errors.Join(together(t, len(weights), func(i int) (err error) {
		for turn := 0; turn < 10 && err == nil; turn++ {
			err = weighted(clients[i%len(clients)], weights[i]).Do(ctx, func(context.Context) error {
				assert.LessOrEqual(t, inUse.Add(int64(weights[i])), int64(6))
				time.Sleep(2 * time.Millisecond)
				inUse.Add(-int64(weights[i]))
				return nil
			})
		}
		return err
	})...))
}

func TestWeightedPermitsAreRenewedTogetherAndReturnWhenTheirHolderDies(t *testing.T) {
	s := sharedSite(t)
	doomed, client := s.client(redlock.WithTTL(shortTTL)), s.client()
	lock(t, weighted(client, 1))
	dead := lock(t, weighted(doomed, 4))
	awaitRenewals(t, dead, shortTTL+time.Second)
	requireTaken(t, weighted(client, 2))
	require.NoError(t, doomed.Close())

	lock(t, weighted(client, 5))
	assert.True(t, time.Now().After(dead.Until()), "the permits returned while their lease was valid")
}

func TestAHandOverKeepsItsWeight(t *testing.T) {
	s := sharedSite(t)
	giver, taker := s.client(lasting), s.client()
	lease, err := taker.Resume(patiently(t), detach(t, lock(t, weighted(giver, 4))))
	require.NoError(t, err)
	requireTaken(t, weighted(giver, 3))
	lock(t, weighted(giver, 2))
	unlock(t, lease)
	tryLock(t, weighted(taker, 4))
}

func TestInspectShowsAWeightedCallAsOneHolder(t *testing.T) {
	client := sharedSite(t).client(lasting)
	lock(t, weighted(client, 4, redlock.WithLabel("large")))
	lock(t, client.Semaphore("job", 6, redlock.WithLabel("small")))

	status, weights := inspect(t, client, "job"), map[string]int{}
	for _, holder := range status.Holders {
		weights[holder.Label] += holder.Weight
	}
	assert.Equal(t, 6, status.Permits)
	assert.Len(t, status.Holders, 2)
	assert.Equal(t, map[string]int{"large": 4, "small": 1}, weights)
}

func TestABrokenCallKeepsAllItsPermitsUntilItsLeaseWouldEnd(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	lease := lock(t, weighted(s.client(), 4, redlock.WithTTL(2*shortTTL)))
	_, err := client.Break(patiently(t), "job")
	require.NoError(t, err)

	lock(t, weighted(client, 3))
	require.ErrorIs(t, context.Cause(lease.Context()), redlock.ErrLost)
	lock(t, weighted(client, 3))
}

func TestEvictedWeightedPermitsKeepEveryoneOutUntilTheirHolderHasStopped(t *testing.T) {
	s := freshSite(t, 1, cache("volatile-lru"))
	holder, rival := s.client(), s.client()
	lease := lock(t, weighted(holder, 4, redlock.WithTTL(2*shortTTL)))

	s.squeeze("job")
	lock(t, weighted(rival, 3))
	require.ErrorIs(t, context.Cause(lease.Context()), redlock.ErrLost)
	tryLock(t, weighted(rival, 3))
}
