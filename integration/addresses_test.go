package integration_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// around returns a client that has the proxies' addresses, and so the same node
// list as their clients, but does not meet their faults.
func (s *site) around(links proxies, options ...redlock.Option) *redlock.Client {
	s.t.Helper()
	var pools []*pool.Pool
	for i, link := range links {
		direct := pool.WithDialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, s.nodes[i].Addr())
		})
		pools = append(pools, s.pools([]string{link.URL()}, direct)...)
	}
	return s.ready(s.connect(pools, options...))
}

// follow makes the nodes replicas, and returns once they have the master's data.
func (s *site) follow(master *servers.Server) {
	s.t.Helper()
	host, port, err := net.SplitHostPort(master.Addr())
	require.NoError(s.t, err)
	s.do("REPLICAOF", host, port)
	for _, node := range s.nodes {
		eventually(s.t, func(c *assert.CollectT) { assert.Equal(c, "up", info(s.t, node, "master_link_status")) })
	}
}

func TestAProxyThatChangesServersUnderAnOpenConnectionGivesNoSecondHolder(t *testing.T) {
	t.Parallel()
	for name, successor := range map[string]func(*site) *servers.Server{
		"an empty server": func(s *site) *servers.Server { return servers.New(s.t) },
		// This one has the node's record, and lacks only the lock.
		"a lagging replica": func(s *site) *servers.Server {
			replica := servers.New(s.t, servers.ReplicaOf(s.nodes[0]))
			command(s.t, replica, "REPLICAOF", "NO", "ONE")
			return replica
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := freshSite(t, 1, servers.WithHostNetwork())
			holder, links := s.proxiedClient(longGuard)
			rival := s.ready(s.open([]string{links[0].URL()}, longGuard))
			unlock(t, lock(t, rival.Mutex("job")))
			next := successor(s)
			lock(t, holder.Mutex("job", lasting))
			requireTaken(t, rival.Mutex("job"))

			require.NoError(t, links[0].Switch(next.Addr()))
			requireKeptOut(t, rival.Mutex("job"))
			awaitHealth(t, rival, func(c *assert.CollectT, health redlock.Health) {
				assert.NotZero(c, health.Nodes[0].VotesAt, "%+v", health.Nodes)
			})
		})
	}
}

func TestAClientLeavesADemotedMasterForTheServerThatNowHasItsAddress(t *testing.T) {
	s := freshSite(t, 1, servers.WithHostNetwork())
	successor := s.on(servers.Fleet{servers.New(t, servers.ReplicaOf(s.nodes[0]))})
	client, links := s.proxiedClient(leastGuard)
	unlock(t, lock(t, client.Mutex("job")))

	began := time.Now()
	successor.do("REPLICAOF", "NO", "ONE")
	s.follow(successor.nodes[0])
	links[0].Redirect(successor.nodes[0].Addr())

	lock(t, client.Mutex("job"))
	assert.Greater(t, time.Since(began), redlock.MinGuardTime)
	successor.awaitCopies("job")
}
