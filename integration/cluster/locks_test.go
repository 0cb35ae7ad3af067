package cluster_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

// A promise is checked with two clients of one cluster and prefix.
type promise func(t *testing.T, ours, theirs *redlock.Client)

var promises = map[string]promise{
	"a mutex excludes":                  mutexExcludes,
	"readers share and exclude writers": readersShare,
	"a semaphore counts its permits":    semaphoreCounts,
	"several names go together":         namesGoTogether,
	"braces in names mean nothing":      bracesMeanNothing,
	"an election has one leader":        electionHasOneLeader,
	"fencing tokens rise":               tokensRise,
	"a job runs once a period":          jobRunsOnce,
	"a hand-over is resumed once":       handOverIsResumedOnce,
	"a waiter is counted and served":    waiterIsServed,
	"a broken lock is lost":             brokenLockIsLost,
}

// keepsEveryPromise uses a prefix that starts with this one.
func keepsEveryPromise(t *testing.T, url, prefix string) {
	prefix += newPrefix()
	ours, theirs := ready(t, url, prefix, redlock.WithLabel("ours")), ready(t, url, prefix)
	for name, check := range promises {
		t.Run(name, func(t *testing.T) { check(t, ours, theirs) })
	}
}

func TestEveryFeatureWorks(t *testing.T) {
	t.Parallel()
	keepsEveryPromise(t, healthy.URL(), "")
}

func TestAClusterThatEvictsServesEveryFeatureAndAdmitsNoRival(t *testing.T) {
	t.Parallel()
	cluster := servers.NewCluster(t, steady, servers.WithArgs("--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru"))
	keepsEveryPromise(t, cluster.URL(), "")

	holder, rival := ready(t, cluster.URL(), ""), ready(t, cluster.URL(), "")
	lease := lock(t, holder.Mutex("job", redlock.WithoutRenewal()))
	for i, master := range cluster.Masters {
		do(t, master, "CONFIG", "SET", "maxmemory", 1)
		eventually(t, func(t require.TestingT) { require.Zero(t, do(t, master, "EXISTS", tags[i]+"job")) })
		do(t, master, "CONFIG", "SET", "maxmemory", "100mb")
	}
	lock(t, rival.Mutex("job"))
	require.Error(t, lease.Context().Err(), "two holders")
}

func TestEachMasterHasALockUnderItsOwnTag(t *testing.T) {
	t.Parallel()
	prefix := newPrefix()
	lock(t, ready(t, healthy.URL(), prefix).Mutex("{user}:1"))
	for i, master := range healthy.Masters {
		key := prefix + tags[i] + "{user}:1"
		assert.EqualValues(t, slots[i], do(t, master, "CLUSTER", "KEYSLOT", key))
		eventually(t, func(t require.TestingT) { require.EqualValues(t, 1, do(t, master, "EXISTS", key)) })
	}
}

func mutexExcludes(t *testing.T, ours, theirs *redlock.Client) {
	lease := lock(t, ours.Mutex("mutex"))
	require.NoError(t, lease.Extend(patiently(t)))
	requireTaken(t, theirs.Mutex("mutex"))
	unlock(t, lease)
	unlock(t, lock(t, theirs.Mutex("mutex")))
}

func readersShare(t *testing.T, ours, theirs *redlock.Client) {
	for _, reader := range []*redlock.Lease{lock(t, ours.RWMutex("rw").Reader()), lock(t, theirs.RWMutex("rw").Reader())} {
		requireTaken(t, theirs.Mutex("rw"))
		unlock(t, reader)
	}
	writer := lock(t, theirs.Mutex("rw"))
	requireTaken(t, ours.RWMutex("rw").Reader())
	unlock(t, writer)
}

func semaphoreCounts(t *testing.T, ours, theirs *redlock.Client) {
	two, one := lock(t, ours.Semaphore("api", 3, redlock.WithWeight(2))), lock(t, theirs.Semaphore("api", 3))
	requireTaken(t, theirs.Semaphore("api", 3))
	unlock(t, two)
	unlock(t, lock(t, theirs.Semaphore("api", 3)))
	unlock(t, one)
}

func namesGoTogether(t *testing.T, ours, theirs *redlock.Client) {
	names := []string{"from", "to", "{fee}"} // As plain keys, they would be in three slots.
	lease := lock(t, ours.MultiMutex(names))
	for _, name := range names {
		requireTaken(t, theirs.Mutex(name))
	}
	unlock(t, lease)
	unlock(t, lock(t, theirs.MultiMutex(names)))
}

func bracesMeanNothing(t *testing.T, ours, theirs *redlock.Client) {
	names := []string{"{", "{a}", "{a}{b}", "{cc}", "{cc}{a}", "{ws}", "{}", "{}}"}
	for _, name := range names {
		lease := lock(t, ours.Mutex(name))
		defer unlock(t, lease)
		_, err := lease.Fence(patiently(t))
		require.NoError(t, err, name)
		requireTaken(t, theirs.Mutex(name))
	}
	locks, err := theirs.List(patiently(t), "{")
	require.NoError(t, err)
	var listed []string
	for _, status := range locks {
		listed = append(listed, status.Name)
	}
	assert.Subset(t, listed, names)
	assert.Len(t, listed, len(names))
}

func electionHasOneLeader(t *testing.T, ours, theirs *redlock.Client) {
	resigned := errors.New("resigned")
	err := ours.Election("leader").Run(patiently(t), func(ctx context.Context) error {
		leader, err := theirs.Election("leader").Leader(ctx)
		if assert.NoError(t, err) && assert.NotNil(t, leader) {
			assert.Equal(t, "ours", leader.Label)
		}
		return resigned
	})
	require.ErrorIs(t, err, resigned)
}

func tokensRise(t *testing.T, ours, theirs *redlock.Client) {
	var last int64
	for _, client := range []*redlock.Client{ours, theirs, ours} {
		lease := lock(t, client.Mutex("fenced"))
		token, err := lease.Fence(patiently(t))
		require.NoError(t, err)
		assert.Greater(t, token, last)
		last = token
		unlock(t, lease)
	}
}

func jobRunsOnce(t *testing.T, ours, theirs *redlock.Client) {
	for i, client := range []*redlock.Client{ours, theirs, ours} {
		ran, err := client.OncePer(patiently(t), "report", 365*24*time.Hour, func(context.Context) error { return nil })
		require.NoError(t, err)
		assert.Equal(t, i == 0, ran)
	}
}

func handOverIsResumedOnce(t *testing.T, ours, theirs *redlock.Client) {
	ctx := patiently(t)
	handOver, err := lock(t, ours.Mutex("handed")).Detach(ctx)
	require.NoError(t, err)
	requireTaken(t, theirs.Mutex("handed"))
	resumed, err := theirs.Resume(ctx, handOver)
	require.NoError(t, err)
	_, err = ours.Resume(ctx, handOver)
	require.ErrorIs(t, err, redlock.ErrLost)
	unlock(t, resumed)
}

func waiterIsServed(t *testing.T, ours, theirs *redlock.Client) {
	ctx, lease, served := patiently(t), lock(t, ours.Mutex("queue")), make(chan error, 1)
	go func() { served <- theirs.Mutex("queue").Do(ctx, func(context.Context) error { return nil }) }()
	eventually(t, func(t require.TestingT) {
		status, err := ours.Inspect(ctx, "queue")
		require.NoError(t, err)
		require.Equal(t, 1, status.Waiters)
		require.Len(t, status.Holders, 1)
		require.Equal(t, "ours", status.Holders[0].Label)
	})
	unlock(t, lease)
	require.NoError(t, <-served)
}

func brokenLockIsLost(t *testing.T, ours, theirs *redlock.Client) {
	ctx, lease := patiently(t), lock(t, ours.Mutex("stuck", redlock.WithTTL(time.Hour)))
	status, err := theirs.Break(ctx, "stuck")
	require.NoError(t, err)
	assert.Len(t, status.Holders, 1)
	require.ErrorIs(t, lease.Extend(ctx), redlock.ErrLost)
	requireTaken(t, theirs.Mutex("stuck"))
	_, err = theirs.UnsafeDelete(ctx, "stuck")
	require.NoError(t, err)
	unlock(t, lock(t, theirs.Mutex("stuck")))
}
