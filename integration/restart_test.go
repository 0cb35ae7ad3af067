package integration_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

func TestABareMajorityThatLosesANodeToAnEmptyRestartLetsNobodyIn(t *testing.T) {
	testForgetfulNode(t, func(*site) servers.Snapshot { return servers.Snapshot{} })
}

func TestARestartFromASnapshotOlderThanTheLockLetsNobodyIn(t *testing.T) {
	testForgetfulNode(t, func(s *site) servers.Snapshot { return snapshot(t, s.nodes[0]) })
}

func testForgetfulNode(t *testing.T, backUp func(*site) servers.Snapshot) {
	s := ownSite(t)
	veteran := s.client(longGuard)
	// The holder has the rivals' list: the proxies' addresses would make it another.
	var (
		links proxies
		pools []*pool.Pool
	)
	for _, node := range s.nodes {
		link, board := proxy.New(t, node.Addr()), new(switchboard)
		board.detour.Store(new(link.Addr()))
		links, pools = append(links, link), append(pools, s.pools([]string{node.URL()}, board.option())...)
	}
	holder := s.ready(s.connect(pools, lasting, longGuard))
	backup := backUp(s)

	links[3:].apply(proxy.DropRequests)
	lease := lock(t, holder.Mutex("job"))
	links[0].Apply(proxy.DropRequests) // The holder must not put its copy back.
	require.NoError(t, s.nodes[0].RestartFrom(backup))
	s.on(servers.Fleet{s.nodes[0], s.nodes[3], s.nodes[4]}).assertCopies("job", "")

	for _, rival := range []*redlock.Client{veteran, s.open(s.nodes.URLs(), longGuard)} {
		awaitHealth(t, rival, func(c *assert.CollectT, health redlock.Health) {
			assert.Equal(c, "master", health.Nodes[0].Role)
		})
		requireTaken(t, rival.Mutex("job"))
		unlock(t, lock(t, rival.Mutex("other")))
	}
	require.NoError(t, lease.Context().Err())
}

func snapshot(t *testing.T, node *servers.Server) servers.Snapshot {
	t.Helper()
	snapshot, err := node.Snapshot()
	require.NoError(t, err)
	return snapshot
}

func TestASnapshotCannotReviveASpentHandOver(t *testing.T) {
	s := ownSite(t)
	resumer, latecomer := s.client(), s.client(longGuard)
	lease := lock(t, s.client().Mutex("job", lasting))
	detached := s.awaitCopies("job")
	handOver := detach(t, lease)

	majority, backups := s.on(s.nodes[:3]), map[*servers.Server]servers.Snapshot{}
	for _, node := range majority.nodes {
		backups[node] = snapshot(t, node)
	}
	_, err := resumer.Resume(patiently(t), handOver)
	require.NoError(t, err)
	require.NoError(t, resumer.Close()) // It would remove the detached value again.
	majority.each(func(node *servers.Server) error { return node.RestartFrom(backups[node]) })
	majority.assertCopies("job", detached)

	awaitGuarded(t, latecomer, 0, 1, 2)
	_, err = latecomer.Resume(patiently(t), handOver)
	require.ErrorIs(t, err, redlock.ErrNoQuorum)
}

// awaitGuarded returns once these nodes answer, and only have to wait for their votes.
func awaitGuarded(t *testing.T, client *redlock.Client, nodes ...int) {
	t.Helper()
	awaitHealth(t, client, func(c *assert.CollectT, health redlock.Health) {
		for _, i := range nodes {
			assert.False(c, health.Nodes[i].Votes)
			assert.NotZero(c, health.Nodes[i].VotesAt, "%+v", health.Nodes[i])
		}
	})
}

func TestARestartedMajorityGrantsOnlyAfterTheGuardTime(t *testing.T) {
	const guard = 4 * time.Second
	s := ownSite(t)
	mutex := s.client(redlock.WithGuardTime(guard), redlock.WithTTL(shortTTL)).Mutex("job")

	began := time.Now()
	s.on(s.nodes[:3]).restart()
	lock(t, mutex)
	assert.Greater(t, time.Since(began), guard)
}

func TestAClientRemembersTheFoundingThatEveryNodeHasLost(t *testing.T) {
	s := ownSite(t)
	client := s.client(longGuard)
	s.kill()
	s.restart()

	awaitGuarded(t, client, 0, 1, 2, 3, 4)
	err := refusal(t, client.Mutex("job"))
	require.ErrorIs(t, err, redlock.ErrNoQuorum)
	require.ErrorContains(t, err, "it votes in")
}

func TestTenClientsStartingTogetherOnFreshNodesAllLockWithoutAGuardWait(t *testing.T) {
	t.Parallel()
	for _, down := range []int{0, 2} {
		t.Run(fmt.Sprint(down, " down"), func(t *testing.T) {
			t.Parallel()
			nodes := servers.NewReservedFleet(t, 5)
			siteOn(t, nodes[down:]).restart()
			ctx := patiently(t)
			errs := together(t, 10, func(int) error {
				client, err := redlock.Open(nodes.URLs(), longGuard)
				if err != nil {
					return err
				}
				defer client.Close()
				return client.Mutex("job").Do(ctx, nothing)
			})
			require.NoError(t, errors.Join(errs...))
		})
	}
}

func TestClientsThatStartBeforeTheirNodesLockOnceTheyAreUp(t *testing.T) {
	t.Parallel()
	s := siteOn(t, servers.NewReservedFleet(t, 5))
	ctx := patiently(t)
	var jobs []<-chan error
	for range 3 {
		mutex := s.open(s.nodes.URLs(), longGuard).Mutex("job")
		require.ErrorIs(t, refusal(t, mutex), redlock.ErrNoQuorum)
		jobs = append(jobs, inBackground(func() error { return mutex.Do(ctx, nothing) }))
	}
	s.restart()
	for _, job := range jobs {
		require.NoError(t, receive(t, job))
	}
}

func TestASilentNodePreventsAFoundingSoAgeDecides(t *testing.T) {
	t.Parallel()
	began := time.Now()
	s := siteOn(t, servers.NewFleet(t, 5))
	s.on(s.nodes[4:]).pause()

	const guard = 5 * time.Second
	lock(t, s.open(s.nodes.URLs(), redlock.WithGuardTime(guard), redlock.WithTTL(shortTTL)).Mutex("job"))
	assert.Greater(t, time.Since(began), guard)
}
