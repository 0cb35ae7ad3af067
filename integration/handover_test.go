package integration_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/redlock"
)

func detach(t *testing.T, lease *redlock.Lease) string {
	t.Helper()
	handOver, err := lease.Detach(patiently(t))
	require.NoError(t, err)
	return handOver
}

// lockersOfEachKind are all on "job", and all keep out its mutex.
func lockersOfEachKind(client *redlock.Client) map[string]*redlock.Locker {
	return map[string]*redlock.Locker{
		"mutex":  client.Mutex("job"),
		"reader": client.RWMutex("job").Reader(),
		"permit": client.Semaphore("job", 3),
		"weight": client.Semaphore("job", 3, redlock.WithWeight(2)),
		"multi":  client.MultiMutex([]string{"job", "twin"}),
	}
}

func TestEachKindOfLockIsHandedOverWithoutAGap(t *testing.T) {
	s := sharedSite(t)
	giver, taker := s.client(lasting, longGuard), s.client(longGuard)
	for kind, locker := range lockersOfEachKind(giver) {
		given := lock(t, locker)
		handOver := detach(t, given)
		require.Error(t, given.Context().Err(), kind)
		requireTaken(t, taker.Mutex("job"))

		lease, err := taker.Resume(patiently(t), handOver)
		require.NoError(t, err, kind)
		assert.Greater(t, time.Until(lease.Until()), 50*time.Minute, "%s keeps its TTL", kind)
		require.ErrorIs(t, given.Unlock(patiently(t)), redlock.ErrLost, kind)
		requireTaken(t, giver.Mutex("job"))
		unlock(t, lease)
		s.awaitNoKeys()
	}
}

func TestAHandOverLeavesNothingOnNodesThatAreFarFromItsGiver(t *testing.T) {
	s := sharedSite(t)
	giver, links := s.proxiedClient(lasting, longGuard)
	taker := s.client(longGuard)
	for _, link := range links[3:] {
		link.SetLatency(50 * time.Millisecond)
	}
	for kind, locker := range lockersOfEachKind(giver) {
		lease, err := taker.Resume(patiently(t), detach(t, lock(t, locker)))
		require.NoError(t, err, kind)
		unlock(t, lease)
		s.ready(giver) // Its questions follow whatever it had under way.
		s.awaitNoKeys()
	}
}

func TestOfRacingResumersExactlyOneWinsAndHasANewToken(t *testing.T) {
	s := sharedSite(t)
	resumers := []*redlock.Client{s.client(), s.client(), s.client(), s.client()}
	lease := lock(t, s.client(lasting).Mutex("job"))
	for range 10 {
		token, handOver := fence(t, lease), detach(t, lease)
		lease = soleWinner(t, redlock.ErrLost, len(resumers), func(ctx context.Context, i int) (*redlock.Lease, error) {
			return resumers[i].Resume(ctx, handOver)
		})
		assert.Greater(t, fence(t, lease), token)
	}
	unlock(t, lease)
}

func TestAHandOverIsNotCalledSpentWhileANodeThatHasItIsSilent(t *testing.T) {
	s := sharedSite(t)
	s.on(s.nodes[3:]).occupy("job", time.Hour)
	handOver := detach(t, lock(t, s.client(lasting).Mutex("job")))
	resumer, links := s.proxiedClient()

	links[0].Apply(proxy.HoldRequests)
	_, err := resumer.Resume(patiently(t), handOver)
	require.ErrorIs(t, err, redlock.ErrNoQuorum)
	links.heal()
	_, err = s.ready(resumer).Resume(patiently(t), handOver)
	require.NoError(t, err)
}

func TestAHandOverThatNobodyResumesExpires(t *testing.T) {
	s := sharedSite(t)
	client := s.client(redlock.WithTTL(shortTTL))
	handOver := detach(t, lock(t, client.Mutex("job")))
	s.awaitNoKeys()

	_, err := client.Resume(patiently(t), handOver)
	require.ErrorIs(t, err, redlock.ErrLost)
}
