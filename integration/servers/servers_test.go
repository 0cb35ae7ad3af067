package servers_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
)

func set(t *testing.T, s *servers.Server, key string) {
	t.Helper()
	_, err := s.Do("SET", key, 1)
	require.NoError(t, err)
}

func keys(t *testing.T, s *servers.Server) []string {
	t.Helper()
	names, err := redis.Strings(s.Do("KEYS", "*"))
	require.NoError(t, err)
	return names
}

func connect(addr string) error {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	return conn.Close()
}

func ping(url string, opts ...redis.DialOption) error {
	conn, err := redis.DialURL(url, opts...)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Do("PING")
	return err
}

func TestFleetServersAreIndependent(t *testing.T) {
	t.Parallel()
	fleet := servers.NewFleet(t, 5)
	for _, s := range fleet {
		set(t, s, s.Addr())
	}
	for _, s := range fleet {
		assert.Equal(t, []string{s.Addr()}, keys(t, s))
	}
}

func TestServerRefusesConnectionsUnlessRunning(t *testing.T) {
	t.Parallel()
	s := servers.NewReservedFleet(t, 1)[0]
	require.ErrorIs(t, connect(s.Addr()), syscall.ECONNREFUSED)
	require.ErrorContains(t, s.Pause(), "not running")

	require.NoError(t, s.Start())
	require.NoError(t, ping(s.URL()))

	require.NoError(t, s.Pause())
	require.NoError(t, s.Kill())
	require.ErrorIs(t, connect(s.Addr()), syscall.ECONNREFUSED)

	require.NoError(t, s.Close())
	require.ErrorContains(t, s.Start(), "closed")
}

func TestRestartKeepsOnlyTheSnapshotGiven(t *testing.T) {
	t.Parallel()
	s := servers.New(t)
	set(t, s, "old")
	stale, err := s.Snapshot()
	require.NoError(t, err)
	set(t, s, "new")

	require.NoError(t, s.RestartFrom(stale))
	assert.Equal(t, []string{"old"}, keys(t, s))
	require.NoError(t, s.Restart())
	assert.Empty(t, keys(t, s))
}

func TestPausedServerAnswersOnlyOnceResumed(t *testing.T) {
	t.Parallel()
	s := servers.New(t)
	require.NoError(t, s.Pause())
	require.ErrorIs(t, ping(s.URL(), redis.DialReadTimeout(200*time.Millisecond)), os.ErrDeadlineExceeded)
	require.NoError(t, s.Resume())
	require.NoError(t, ping(s.URL()))
}

func TestFailedStartShowsTheServersLog(t *testing.T) {
	t.Parallel()
	_, err := servers.Start(servers.WithArgs("--no-such-setting", "1"))
	require.ErrorContains(t, err, "no-such-setting")
}

func TestPasswordsAndUsersAreEnforced(t *testing.T) {
	t.Parallel()
	s := servers.New(t, servers.WithPassword("p@ss \"w\\ö\n/#"), servers.WithUser("reader", "secret", "~*", "+get"))
	require.NoError(t, ping(s.URL()))
	require.ErrorContains(t, ping(s.URLAs("", "")), "NOAUTH")
	require.ErrorContains(t, ping(s.URLAs("reader", "secret")), "NOPERM")
}

func TestTLSIsVerifiedBothWays(t *testing.T) {
	t.Parallel()
	authority := servers.NewAuthority(t)
	oneWay := servers.New(t, servers.WithTLS(authority))
	require.NoError(t, ping(oneWay.URL(), redis.DialTLSConfig(authority.ClientConfig())))
	require.ErrorContains(t, ping(oneWay.URL()), "certificate")

	mutual := servers.New(t, servers.WithMutualTLS(authority))
	require.NoError(t, ping(mutual.URL(), redis.DialTLSConfig(authority.MutualConfig())))
	require.Error(t, ping(mutual.URL(), redis.DialTLSConfig(authority.ClientConfig())))
}

func TestVariantsSurviveARestart(t *testing.T) {
	t.Parallel()
	for name, variant := range map[string]struct {
		option                  servers.Option
		urlPrefix, field, value string
	}{
		"Unix socket": {servers.WithUnixSocket(), "unix:///", "tcp_port", "0"},
		"IPv6":        {servers.WithIPv6(), "redis://[::1]:", "role", "master"},
		"cluster":     {servers.WithCluster(), "redis://127.0.0.1:", "cluster_enabled", "1"},
		"arguments":   {servers.WithArgs("--maxmemory", "9000000"), "redis://127.0.0.1:", "maxmemory", "9000000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := servers.New(t, variant.option)
			require.NoError(t, s.Restart())
			assert.True(t, strings.HasPrefix(s.URL(), variant.urlPrefix), s.URL())
			info, err := s.Info("default")
			require.NoError(t, err)
			assert.Equal(t, variant.value, info[variant.field])
		})
	}
}

func TestReplicaStartsInSync(t *testing.T) {
	t.Parallel()
	master := servers.New(t, servers.WithPassword("secret"))
	set(t, master, "copied")
	assert.Equal(t, []string{"copied"}, keys(t, servers.New(t, servers.ReplicaOf(master))))
}

func TestSentinelsPromoteTheReplica(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string][]servers.Option{
		"plain": nil,
		"secured": {
			servers.WithPassword("data"),
			servers.WithSentinelPassword("watch"),
			servers.WithMutualTLS(servers.NewAuthority(t)),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			group := servers.NewSentinelGroup(t, opts...)
			require.NoError(t, group.Master.Kill())
			require.NoError(t, group.AwaitMaster(group.Replica))
			set(t, group.Replica, "writable")
		})
	}
}

func TestNoServerOutlivesAKilledProgram(t *testing.T) {
	t.Parallel()
	const inChild = "REDLOCK_TEST_DOOMED_CHILD"
	if os.Getenv(inChild) != "" {
		fleet := servers.NewFleet(t, 2)
		require.NoError(t, fleet[0].Pause())
		fmt.Println(fleet[0].Addr(), fleet[1].Addr())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}

	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), inChild+"=1")
	_, err := child.StdinPipe()
	require.NoError(t, err)
	stdout, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	addrs := strings.Fields(line)
	require.Len(t, addrs, 2, line)
	for _, addr := range addrs {
		require.NoError(t, connect(addr))
	}

	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	for _, addr := range addrs {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.ErrorIs(t, connect(addr), syscall.ECONNREFUSED)
		}, time.Minute, 50*time.Millisecond)
	}
}

func TestAClusterStartsWithEverySlotServedAndReplicated(t *testing.T) {
	t.Parallel()
	cluster := servers.NewCluster(t, servers.WithPassword("secret"), servers.WithTLS(servers.NewAuthority(t)))
	for i, key := range []string{"b", "c", "a"} { // One in each third of the slots.
		_, err := cluster.Masters[i].Do("SET", key, 1)
		require.NoError(t, err)
		_, err = cluster.Replicas[i].Do("SET", key, 1)
		require.ErrorContains(t, err, cluster.Masters[i].Addr())
		info, err := cluster.Replicas[i].Info("replication")
		require.NoError(t, err)
		assert.Equal(t, "up", info["master_link_status"])
	}
}
