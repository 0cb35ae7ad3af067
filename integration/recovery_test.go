package integration_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

// An ailment makes a node answer writes with an error, on connections that stay open.
type ailment struct {
	begin, end func(*testing.T, *servers.Server)
}

var passingAilments = map[string]ailment{
	"NOREPLICAS": {
		begin: func(t *testing.T, node *servers.Server) {
			command(t, node, "CONFIG", "SET", "min-replicas-to-write", 1)
		},
		end: func(t *testing.T, node *servers.Server) {
			command(t, node, "CONFIG", "SET", "min-replicas-to-write", 0)
		},
	},
	"BUSY": {
		begin: runEndlessScript,
		end:   func(t *testing.T, node *servers.Server) { command(t, node, "SCRIPT", "KILL") },
	},
}

// ail calls strike once every node answers with the code, and lets them recover a moment later.
func (s *site) ail(code string, strike func()) {
	s.t.Helper()
	awaitWrites := func(check func(*assert.CollectT, error)) {
		for _, node := range s.nodes {
			eventually(s.t, func(c *assert.CollectT) {
				_, err := node.Do("SET", "probe", "")
				check(c, err)
			})
		}
	}
	for _, node := range s.nodes {
		passingAilments[code].begin(s.t, node)
	}
	awaitWrites(func(c *assert.CollectT, err error) { assert.ErrorContains(c, err, code) })
	strike()
	time.Sleep(300 * time.Millisecond)
	for _, node := range s.nodes {
		passingAilments[code].end(s.t, node)
	}
	awaitWrites(func(c *assert.CollectT, err error) { assert.NoError(c, err) })
}

func forPassingAilments(t *testing.T, test func(s *site, code string)) {
	t.Parallel()
	for code := range passingAilments {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			test(siteOn(t, servers.NewFleet(t, 3)), code)
		})
	}
}

func TestAnUnlockThatMeetsAPassingErrorIsCarriedOutOnceTheNodesRecover(t *testing.T) {
	forPassingAilments(t, func(s *site, code string) {
		lease := lock(s.t, s.client().Mutex("job", lasting))
		s.awaitCopies("job")
		var unlocked <-chan error
		s.ail(code, func() { unlocked = inBackground(func() error { return lease.Unlock(s.t.Context()) }) })
		if err := receive(s.t, unlocked); err != nil {
			require.ErrorIs(s.t, err, redlock.ErrNoQuorum)
		}
		s.awaitNoCopy("job")
	})
}

func TestARollbackThatMeetsAPassingErrorIsCarriedOutOnceTheNodeRecovers(t *testing.T) {
	forPassingAilments(t, func(s *site, code string) {
		host := clock.NewFake(1)
		client := s.client(redlock.WithClock(host))
		unlock(s.t, lock(s.t, client.Mutex("first use")))
		granting, silent := s.on(s.nodes[:1]), s.on(s.nodes[1:])
		silent.pause()
		ctx, cancel := context.WithCancel(s.t.Context())
		defer cancel()
		call := start(ctx, client.Mutex("job", lasting).TryLock)
		granting.awaitKey("job")
		host.Pause() // The vote limit must not bring the rollback forward.

		granting.ail(code, func() {
			host.Resume()
			cancel()
			require.Error(s.t, receive(s.t, call).err)
		})
		silent.resume()
		s.awaitNoCopy("job")
	})
}

func (s *site) awaitNoCopy(name string) {
	s.t.Helper()
	eventually(s.t, func(c *assert.CollectT) { assert.Empty(c, s.gather("KEYS", s.key(name))) })
}
