package cluster_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

func TestAnySeedLeadsToTheSameLocks(t *testing.T) {
	t.Parallel()
	prefix, dead := newPrefix(), servers.NewReservedFleet(t, 1)[0]
	lock(t, ready(t, healthy.URL(), prefix).Mutex("job"))
	for name, url := range map[string]string{
		"one master":       seededBy(healthy.Masters[2]),
		"a replica":        seededBy(healthy.Replicas[0]),
		"a dead one first": seededBy(dead, healthy.Replicas[1]),
	} {
		t.Run(name, func(t *testing.T) {
			client := ready(t, url, prefix)
			requireTaken(t, client.Mutex("job"))
			unlock(t, lock(t, client.Mutex(name)))
			health, err := client.Health(patiently(t))
			require.NoError(t, err)
			require.Empty(t, health.OtherLists)
		})
	}
}

func TestAPlainURLThatReachesAClusterShowsTheURLToUse(t *testing.T) {
	t.Parallel()
	for _, member := range []*servers.Server{healthy.Masters[0], healthy.Replicas[0]} {
		ctx := patiently(t)
		_, err := open(t, member.URL(), newPrefix()).Mutex("job").Lock(ctx)
		require.ErrorContains(t, err, seededBy(member))
		require.NoError(t, ctx.Err(), "waiting cannot help")
	}
}

func TestAClusterURLThatReachesAPlainServerSaysSo(t *testing.T) {
	t.Parallel()
	ctx := patiently(t)
	_, err := open(t, seededBy(servers.New(t)), "").Mutex("job").Lock(ctx)
	require.ErrorContains(t, err, "leave +cluster out")
	require.NoError(t, ctx.Err(), "waiting cannot help")
}

func TestTheMinimalACLServesEveryFeature(t *testing.T) {
	t.Parallel()
	rules := strings.Fields(servers.MinimalRules + " +cluster|slots +cluster|myid")
	cluster := servers.NewCluster(t, steady, servers.WithPassword("admin"),
		servers.WithUser("app", "secret", rules...), servers.WithUser("plain", "secret", strings.Fields(servers.MinimalRules)...))
	keepsEveryPromise(t, cluster.URLAs("app", "secret"), "locks:")
	for _, member := range cluster.Members() {
		assert.Empty(t, do(t, member, "ACL", "LOG"))
	}

	ctx := patiently(t)
	_, err := open(t, cluster.URLAs("plain", "secret"), "locks:").Mutex("job").Lock(ctx)
	require.ErrorContains(t, err, "cluster")
	require.ErrorContains(t, err, "NOPERM")
	require.NoError(t, ctx.Err(), "waiting cannot help")
}

func TestSlotsThatShareAMasterCountAndHealthSaysSo(t *testing.T) {
	t.Parallel()
	cluster := servers.NewCluster(t, steady)
	for _, node := range awaitVotes(t, open(t, healthy.URL(), newPrefix())).Nodes {
		assert.Empty(t, node.SharesServerWith)
	}
	move := slotMove{t, cluster, cluster.Masters[0], cluster.Masters[1]}
	move.begin(slots[0])
	move.finish(slots[0])

	client := open(t, cluster.URL(), "")
	nodes := awaitVotes(t, client).Nodes
	assert.Equal(t, nodes[1].Address, nodes[0].SharesServerWith)
	assert.Equal(t, nodes[0].Address, nodes[1].SharesServerWith)
	assert.Empty(t, nodes[2].SharesServerWith)

	require.NoError(t, cluster.Masters[2].Kill())
	lock(t, client.Mutex("job"))
	_, err := open(t, cluster.URL(), "").Mutex("job").TryLock(patiently(t))
	require.ErrorIs(t, err, redlock.ErrTaken)
}
