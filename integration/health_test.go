package integration_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

func deny(name string) func(*testing.T, *servers.Server) {
	return func(t *testing.T, node *servers.Server) { command(t, node, "ACL", "SETUSER", "app", "-"+name) }
}

func TestHealthAndTheLogSayWhyANodeCannotRunALockCycle(t *testing.T) {
	t.Parallel()
	allow := []any{"SETUSER", "app", "+@all"}
	for name, test := range map[string]struct {
		spoil         func(*testing.T, *servers.Server)
		cause, remedy string
		cure          string
		cureArgs      []any
	}{
		"OOM":     {fillMemory, "OOM", "raise maxmemory", "CONFIG", []any{"SET", "maxmemory", 0}},
		"MISCONF": {failToSave, "MISCONF", "mend the disk", "CONFIG", []any{"SET", "save", ""}},
		"NOREPLICAS": {
			func(t *testing.T, node *servers.Server) {
				command(t, node, "CONFIG", "SET", "min-replicas-to-write", 1)
			},
			"NOREPLICAS", "min-replicas-to-write", "CONFIG", []any{"SET", "min-replicas-to-write", 0},
		},
		"no SET":  {deny("set"), "'set'", "ACL LOG", "ACL", allow},
		"no DEL":  {deny("del"), "The user executing the script|ACL failure", "ACL LOG", "ACL", allow},
		"no TIME": {deny("time"), "TIME", "ACL LOG", "ACL", allow},
	} {
		t.Run(name, func(t *testing.T) {
			s := freshSite(t, 1, servers.WithUser("app", "secret", "~*", "&*", "+@all"))
			node, logs := s.nodes[0], map[*redlock.Client]*transcript{}
			open := func() *redlock.Client {
				log := new(transcript)
				client := s.open([]string{node.URLAs("app", "secret")}, leastGuard, redlock.WithLogger(slog.New(slog.NewTextHandler(log, nil))))
				logs[client] = log
				return client
			}
			s.ready(open())
			test.spoil(t, node)
			open() // This one has never seen the node well.

			for client, log := range logs {
				health := awaitVoters(t, client, 0)
				assert.False(t, health.Nodes[0].Votes)
				require.ErrorContains(t, health.Nodes[0].Reason, test.remedy)
				assert.Regexp(t, test.cause, health.Nodes[0].Reason.Error())
				eventually(t, func(c *assert.CollectT) { assert.Regexp(c, "WARN .*("+test.cause+").*"+test.remedy, log.String()) })
			}
			command(t, node, test.cure, test.cureArgs...)
			for client := range logs {
				unlock(t, tryLock(t, s.ready(client).Mutex("job")))
			}
			s.awaitNoKeys()
		})
	}
}

func TestANodeThatHasOnlyEvictedSaysSo(t *testing.T) {
	s := freshSite(t, 1, cache("allkeys-lru"))
	running := s.client(longGuard)
	s.squeeze("~redlock:node")
	for _, client := range []*redlock.Client{running, s.open(s.nodes.URLs(), longGuard)} {
		health := awaitHealth(t, client, func(c *assert.CollectT, health redlock.Health) { assert.NotZero(c, health.Nodes[0].VotesAt) })
		assert.Regexp(t, "evicted the library's own keys.*volatile", health.Nodes[0].Reason.Error())
	}
}
