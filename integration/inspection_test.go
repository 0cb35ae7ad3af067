package integration_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/redlock"
)

func TestInspectSaysWhoHoldsALockAndHowManyWait(t *testing.T) {
	s := sharedSite(t)
	onlooker, client := s.client(), s.client(lasting)
	assert.Equal(t, redlock.Status{Name: "job"}, inspect(t, onlooker, "job"))

	began := time.Now().Truncate(time.Millisecond)
	lock(t, client.Mutex("job", redlock.WithLabel("nightly: run 7")))
	s.awaitCopies("job")
	for range 3 {
		start(t.Context(), client.Mutex("job").Lock)
	}
	awaitWaiters(t, onlooker, "job", 3)

	status := inspect(t, onlooker, "job")
	assert.Equal(t, redlock.Exclusive, status.Mode)
	require.Len(t, status.Holders, 1)
	holder := status.Holders[0]
	host, err := os.Hostname()
	require.NoError(t, err)
	assert.WithinRange(t, holder.Since, began, time.Now())
	assert.InDelta(t, time.Hour, holder.Remaining, float64(time.Minute))
	holder.Since, holder.Remaining = time.Time{}, 0
	assert.Equal(t, redlock.Holder{Host: host, PID: os.Getpid(), Label: "nightly: run 7", Nodes: 5}, holder)
}

func TestListFindsOurLocksUnderAPrefixAmongOtherKeys(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	s.do("EVAL", "for i = 1, 2500 do redis.call('SET', ARGV[1] .. i, 'data', 'PX', 60000) end", 0, s.key("a*/cache"))
	for _, locker := range []*redlock.Locker{
		client.Mutex("a*/job"), client.Mutex("ab/job"),
		client.RWMutex("a*/doc").Reader(), client.RWMutex("a*/doc").Reader(), client.Semaphore("a*/api", 4),
	} {
		lock(t, locker)
	}

	locks, err := s.client().List(patiently(t), "a*/")
	require.NoError(t, err)
	var lines []string
	for _, l := range locks {
		lines = append(lines, fmt.Sprintf("%s %v permits=%d holders=%d", l.Name, l.Mode, l.Permits, len(l.Holders)))
	}
	assert.Equal(t, []string{
		"a*/api permit permits=4 holders=1", "a*/doc read permits=0 holders=2", "a*/job exclusive permits=0 holders=1",
	}, lines)
}

func TestBreakTellsTheHolderAndKeepsOthersOutUntilItsLeaseWouldEnd(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"mutex", "reader", "permit", "multi"} {
		t.Run(kind, func(t *testing.T) {
			s := sharedSite(t)
			operator := s.client()
			lease := lock(t, lockersOfEachKind(s.client(redlock.WithTTL(4*time.Second), redlock.WithLabel("stuck")))[kind])

			status, err := operator.Break(patiently(t), "job")
			require.NoError(t, err)
			require.Len(t, status.Holders, 1)
			assert.Equal(t, "stuck", status.Holders[0].Label)
			require.ErrorIs(t, lease.Extend(patiently(t)), redlock.ErrLost)
			require.ErrorIs(t, lease.Unlock(patiently(t)), redlock.ErrLost)

			lock(t, operator.Mutex("job"))
			assert.True(t, time.Now().After(lease.Until()), "someone entered before the broken lease's end")
		})
	}
}

func TestAReconnectDoesNotUndoTheBreakOfAReader(t *testing.T) {
	s := sharedSite(t)
	client, links := s.proxiedClient(lasting, longGuard) // A renewal would end the lease, and its offers.
	lease := lock(t, client.RWMutex("doc").Reader())
	s.awaitKey("doc")
	_, err := s.client().Break(patiently(t), "doc")
	require.NoError(t, err)

	for i, link := range links {
		seen := newMonitor(t, s.nodes[i])
		link.Apply(proxy.Cut)
		seen.until(s.queueKey("doc")) // The client offers its copy again.
	}
	require.ErrorIs(t, lease.Extend(patiently(t)), redlock.ErrLost)
}

func TestUnsafeDeleteFreesEachKindOfLockAtOnce(t *testing.T) {
	s := sharedSite(t)
	operator := s.client()
	for kind, locker := range lockersOfEachKind(s.client(lasting)) {
		lease := lock(t, locker)
		s.awaitKey("job")
		status, err := operator.UnsafeDelete(patiently(t), "job")
		require.NoError(t, err, kind)
		assert.Len(t, status.Holders, 1, kind)

		unlock(t, tryLock(t, operator.Mutex("job")))
		require.ErrorIs(t, lease.Unlock(patiently(t)), redlock.ErrLost, kind)
	}
}

func TestAForeignLockIsShownAndOnlyUnsafeDeleteRemovesIt(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	s.occupy("job", time.Hour)

	holders := inspect(t, client, "job").Holders
	require.Len(t, holders, 1)
	assert.True(t, holders[0].Foreign)
	_, err := client.Break(patiently(t), "job")
	require.ErrorIs(t, err, redlock.ErrTaken)
	s.assertCopies("job", foreignValue)

	_, err = client.UnsafeDelete(patiently(t), "job")
	require.NoError(t, err)
	s.awaitNoKeys()
}
