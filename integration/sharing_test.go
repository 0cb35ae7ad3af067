package integration_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

func TestAShortReaderDoesNotCutALongOneShort(t *testing.T) {
	s := sharedSite(t)
	client := s.client(redlock.WithoutRenewal())
	long := lock(t, client.RWMutex("doc", redlock.WithTTL(5*time.Second)).Reader())
	lock(t, client.RWMutex("doc", redlock.WithTTL(time.Second)).Reader())

	time.Sleep(2 * time.Second)
	requireTaken(t, client.RWMutex("doc").Locker)
	lock(t, client.RWMutex("doc").Locker)
	require.Error(t, long.Context().Err(), "the writer entered beside a reader")
}

func TestAWriterEntersOnceADeadReaderHasExpiredAndALiveOneHasLeft(t *testing.T) {
	s := sharedSite(t)
	doomed, rw := s.client(redlock.WithTTL(shortTTL)), s.client(redlock.WithTTL(shortTTL)).RWMutex("doc")
	lock(t, doomed.RWMutex("doc").Reader())
	live := lock(t, rw.Reader())
	require.NoError(t, doomed.Close())

	awaitRenewals(t, live, shortTTL+time.Second)
	requireTaken(t, rw.Locker)
	unlock(t, live)
	tryLock(t, rw.Locker)
}

func TestAWaitingWriterHoldsBackLaterReaders(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	readers := client.RWMutex("doc").Reader()
	early := lock(t, readers)
	writer := start(patiently(t), s.client().RWMutex("doc").Lock)
	awaitWaiters(t, client, "doc", 1)
	time.Sleep(overdue) // Until then, a busy machine may let the later call overtake.

	late := start(patiently(t), readers.Lock)
	awaitWaiters(t, client, "doc", 2)
	requireTaken(t, readers)
	unlock(t, early)
	writing := granted(t, writer)
	assert.Empty(t, late)
	unlock(t, writing)
	granted(t, late)
}

func TestReadersAndPermitsExcludeAForeignSetNX(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	for name, locker := range map[string]*redlock.Locker{"doc": client.RWMutex("doc").Reader(), "api": client.Semaphore("api", 2)} {
		lock(t, locker)
		s.awaitKey(name)
		for _, node := range s.nodes {
			assert.Nil(t, command(t, node, "SET", s.key(name), foreignValue, "NX", "PX", 1000))
		}
	}
}

func TestExpiredReadersDoNotPileUpBesideALiveOne(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	live := client.RWMutex("doc", lasting).Reader()
	lock(t, live)
	for range 10 {
		lock(t, client.RWMutex("doc", redlock.WithTTL(shortTTL), redlock.WithoutRenewal()).Reader())
	}
	eventually(t, func(c *assert.CollectT) {
		require.NoError(c, live.Do(t.Context(), nothing))
		assert.Equal(c, int64(2), command(t, s.nodes[0], "ZCARD", s.key("doc")), "the kind, and the live reader")
	})
}

func TestReadersThatWinAMinorityDoNotKeepWakingEachOther(t *testing.T) {
	s := sharedSite(t)
	s.on(s.nodes[2:]).occupy("doc", time.Hour)
	attempts, observer := countEvents(redlock.EventAcquire)
	readers := []*redlock.Client{s.client(observer), s.client(observer)}

	ctx := within(t, 3*time.Second)
	for _, err := range together(t, len(readers), func(i int) error { return readers[i].RWMutex("doc").Reader().Do(ctx, nothing) }) {
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
	assert.Less(t, attempts.Load(), int64(100))
}

func TestAWaitForSeveralNamesDoesNotDeadlockACallerThatNestsThemInOrder(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	a := lock(t, client.Mutex("a"))
	s.awaitCopies("a")
	both := start(patiently(t), s.client().MultiMutex([]string{"a", "b"}).Lock)
	awaitWaiters(t, client, "a", 1)

	unlock(t, lock(t, client.Mutex("b")))
	unlock(t, a)
	granted(t, both)
}

func TestADeadHoldersPermitReturns(t *testing.T) {
	s := sharedSite(t)
	doomed, permits := s.client(redlock.WithTTL(shortTTL)), s.client().Semaphore("api", 2)
	lock(t, permits)
	dead := lock(t, doomed.Semaphore("api", 2))
	require.NoError(t, doomed.Close())

	lock(t, permits)
	assert.True(t, time.Now().After(dead.Until()), "the permit returned while its lease was valid")
	requireTaken(t, permits)
}

func TestAPermitReleasedTwiceLeavesTheCapacityUnchanged(t *testing.T) {
	s := sharedSite(t)
	permits := s.client().Semaphore("api", 2)
	first := lock(t, permits)
	lock(t, permits)
	unlock(t, first)
	lock(t, permits)

	require.ErrorIs(t, first.Unlock(patiently(t)), redlock.ErrLost)
	requireTaken(t, permits)
}

func TestClientsThatDisagreeOnThePermitsGetAnError(t *testing.T) {
	s := sharedSite(t)
	held := lock(t, s.client().Semaphore("api", 2))
	wider := s.client().Semaphore("api", 3)

	_, err := wider.Lock(patiently(t))
	require.ErrorIs(t, err, redlock.ErrInvalid)
	unlock(t, held)
	s.awaitNoKeys()
	lock(t, wider)
}

// crowd has each locker take turns, and returns the most that were inside at once.
func crowd(t *testing.T, turns int, lockers ...*redlock.Locker) int64 {
	t.Helper()
	ctx := patiently(t)
	var inside atomic.Int64
	most := make([]int64, len(lockers))
	require.NoError(t, errors.Join(together(t, len(lockers), func(i int) (err error) {
		for turn := 0; turn < turns && err == nil; turn++ {
			err = lockers[i].Do(ctx, func(context.Context) error {
				most[i] = max(most[i], inside.Add(1))
				time.Sleep(2 * time.Millisecond)
				inside.Add(-1)
				return nil
			})
		}
		return err
	})...))
	return slices.Max(most)
}

func TestASemaphoreNeverAdmitsMoreThanItsPermits(t *testing.T) {
	s := sharedSite(t)
	var lockers []*redlock.Locker
	for range 6 {
		lockers = append(lockers, s.client().Semaphore("api", 2))
	}
	assert.LessOrEqual(t, crowd(t, 20, lockers...), int64(2))
}

func TestNamesInAnyOrderOrRepeatedDoNotDeadlock(t *testing.T) {
	s := sharedSite(t)
	var lockers []*redlock.Locker
	for _, names := range [][]string{{"a", "b"}, {"b", "a"}, {"a", "a"}} {
		lockers = append(lockers, s.client().MultiMutex(names))
	}
	assert.Equal(t, int64(1), crowd(t, 30, lockers...))
}

func TestSeveralNamesAreTakenAllOrNone(t *testing.T) {
	s := sharedSite(t)
	client := s.client(lasting)
	both, holderOfB := client.MultiMutex([]string{"a", "b"}), lock(t, client.Mutex("b"))
	s.awaitCopies("b")
	requireTaken(t, both)
	s.assertCopies("a", "")

	unlock(t, holderOfB)
	lease := lock(t, both)
	assert.Equal(t, s.awaitCopies("a"), s.awaitCopies("b"))
	requireTaken(t, client.Mutex("a"))
	unlock(t, lease)
	s.awaitNoKeys()
}

func TestReentryCostsNoCommandAndTheLastUnlockReleases(t *testing.T) {
	s := sharedSite(t)
	mutex := s.client(lasting).Mutex("job", redlock.WithReentry())
	outer := lock(t, mutex)
	s.awaitCopies("job")

	seen := newMonitor(t, s.nodes[0])
	inner, err := mutex.TryLock(outer.Context())
	require.NoError(t, err)
	unlock(t, outer)
	assert.Zero(t, seen.count(s.key("job")))
	requireTaken(t, mutex)

	unlock(t, inner)
	s.awaitNoKeys()
}

func TestLockingAgainWithoutReentryOrToUpgradeIsInvalid(t *testing.T) {
	client := sharedSite(t).client()
	plain, rw := client.Mutex("job"), client.RWMutex("doc", redlock.WithReentry())
	for outer, inner := range map[*redlock.Locker]*redlock.Locker{plain: plain, rw.Reader(): rw.Locker} {
		err := outer.Do(patiently(t), func(ctx context.Context) error { return inner.Do(ctx, nothing) })
		require.ErrorIs(t, err, redlock.ErrInvalid)
	}
}

func TestALockOnTheMostNamesHoldsEachOfThem(t *testing.T) {
	// Five servers on a busy machine's two cores could not all run such a script within the vote limit.
	client, names := freshSite(t, 1).client(lasting, longGuard), make([]string, 10_000)
	for i := range names {
		names[i] = "name" + strconv.Itoa(i)
	}
	lease := lock(t, client.MultiMutex(names))
	requireTaken(t, client.Mutex(names[0]))
	requireTaken(t, client.Mutex(names[len(names)-1]))
	unlock(t, lease)
	unlock(t, lock(t, client.Mutex(names[len(names)-1])))
}

func TestTheLastFreePermitOfThousandsIsFound(t *testing.T) {
	const permits = 2000
	client := ownSite(t).client(lasting, longGuard)
	for range 19 {
		tryLock(t, client.Semaphore("api", permits, redlock.WithWeight(100)))
	}
	semaphore := client.Semaphore("api", permits)
	for range 100 {
		tryLock(t, semaphore)
	}
	requireTaken(t, semaphore)
}
