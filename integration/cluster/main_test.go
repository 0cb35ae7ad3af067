// Package cluster_test runs the library and the command against a real Redis Cluster.
package cluster_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

const (
	patience = time.Minute
	poll     = 20 * time.Millisecond
	// outlasting is the TTL and the guard time. It is longer than an election, during which nobody can renew.
	outlasting = 6 * time.Second
)

var (
	// healthy serves the tests that harm no member. Each has a prefix of its own.
	healthy *servers.Cluster
	// steady keeps a loaded machine from causing a fail-over.
	steady = servers.WithArgs("--cluster-node-timeout", "60000")

	timing = []redlock.Option{redlock.WithTTL(outlasting), redlock.WithGuardTime(outlasting)}

	// slots are the library's, and tags lead to them. Each starts on the master of the same index.
	slots = []int{700, 7994, 15503}
	tags  = []string{"{cc}", "{ws}", "{gu}"}
)

func TestMain(m *testing.M) {
	run := func() error { return runTests(m) }
	if url := os.Getenv(workerVariable); url != "" {
		run = func() error { return contend(url) }
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	if err := servers.SetParallelism(5, 6, 6); err != nil {
		return err
	}
	if healthy, err = servers.StartCluster(steady); err != nil {
		return err
	}
	m.Run()
	return healthy.Close()
}

func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, check func(require.TestingT)) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { check(c) }, patience, poll)
}

func newPrefix() string { return rand.Text() + ":" }

// seededBy returns a cluster URL that names only these servers.
func seededBy(seeds ...*servers.Server) string {
	return "redis+cluster://" + strings.Replace(strings.Join(servers.Fleet(seeds).Addrs(), "&addr="), "&", "?", 1)
}

func open(t *testing.T, url, prefix string, options ...redlock.Option) *redlock.Client {
	t.Helper()
	client, err := redlock.Open([]string{url}, slices.Concat(timing, options, []redlock.Option{redlock.WithPrefix(prefix)})...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// ready returns a client with which all three slots vote.
func ready(t *testing.T, url, prefix string, options ...redlock.Option) *redlock.Client {
	t.Helper()
	client := open(t, url, prefix, options...)
	awaitVotes(t, client)
	return client
}

func awaitVotes(t *testing.T, client *redlock.Client) (health redlock.Health) {
	t.Helper()
	ctx := patiently(t)
	eventually(t, func(t require.TestingT) {
		var err error
		health, err = client.Health(ctx)
		require.NoError(t, err)
		require.Len(t, health.Nodes, len(slots))
		for _, node := range health.Nodes {
			require.NoError(t, node.Reason, node.Address)
		}
	})
	return health
}

func lock(t *testing.T, locker *redlock.Locker) *redlock.Lease {
	t.Helper()
	lease, err := locker.Lock(patiently(t))
	require.NoError(t, err)
	return lease
}

func unlock(t *testing.T, lease *redlock.Lease) {
	t.Helper()
	require.NoError(t, lease.Unlock(patiently(t)))
}

func requireTaken(t *testing.T, locker *redlock.Locker) {
	t.Helper()
	_, err := locker.TryLock(patiently(t))
	require.ErrorIs(t, err, redlock.ErrTaken)
}

func do(t require.TestingT, server *servers.Server, command string, args ...any) any {
	reply, err := server.Do(command, args...)
	require.NoError(t, err, "%s %v", command, args)
	return reply
}
