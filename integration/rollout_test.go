package integration_test

import (
	"context"
	"flag"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/contest"
	"github.com/goredlock/go-redlock/redlock"
)

var rollOutGuard = flag.Duration("roll-out-guard", redlock.MinGuardTime, "the guard time of the fleet that changes its node list")

// A service is three instances that contend without a break.
type service struct {
	t         *testing.T
	instances [3]*instance

	mu     sync.Mutex
	record contest.Record
}

type instance struct {
	client *redlock.Client
	turns  atomic.Int64
	stop   func()
}

func (v *service) launch(s *site) *instance {
	ctx, cancel := context.WithCancel(v.t.Context())
	in := &instance{client: s.open(s.nodes.URLs(), redlock.WithGuardTime(*rollOutGuard))}
	player := contest.Player{Client: in.client, Stay: func() time.Duration { return 20 * time.Millisecond }}
	note := func(turn contest.Turn) {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.record = append(v.record, turn)
		in.turns.Add(1)
	}
	var playing sync.WaitGroup
	playing.Go(func() {
		contest.Play(ctx, note,
			contest.Role{Name: "fence", Locks: "job", Count: 1, Try: player.Fence},
			contest.Role{Name: "once", Locks: "report", Count: 1, Try: player.Once})
	})
	in.stop = sync.OnceFunc(func() {
		cancel()
		playing.Wait()
		assert.NoError(v.t, in.client.Shutdown(context.Background()))
	})
	v.t.Cleanup(in.stop)
	return in
}

// rollOut replaces an instance each second, whether or not the last one is ready.
// It returns once the old list is forgotten, and each new instance has had turns since.
func (v *service) rollOut(s *site) {
	for i, old := range v.instances {
		if old != nil {
			old.stop()
		}
		v.instances[i] = v.launch(s)
		time.Sleep(time.Second)
	}
	for _, in := range v.instances {
		awaitHealth(v.t, s.ready(in.client), func(c *assert.CollectT, health redlock.Health) { assert.Empty(c, health.OtherLists) })
		before := in.turns.Load()
		eventually(v.t, func(c *assert.CollectT) { assert.Greater(c, in.turns.Load(), before+1) })
	}
}

func (v *service) turns() contest.Record {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.record)
}

func TestAFleetUnderLoadChangesItsNodeListInOneRollOutEachTime(t *testing.T) {
	s := freshSite(t, 6)
	steps := []struct{ name, dead, list string }{
		{"from 1 node to 3", "", "abc"},
		{"from 3 nodes to 5", "", "abcde"},
		{"replacing a dead node", "a", "fbcde"},
		// The last node has only such marks and tokens as were copied to it.
		{"from 5 nodes to 1", "", "f"},
	}
	// Tokens follow the clock unless the counter is ahead of it, and that would hide a lost counter.
	s.list("a").do("SET", s.key("~redlock:fence"), "8000000000000000")
	fleet := &service{t: t}
	fleet.rollOut(s.list("a"))
	runsJob := func(name string) bool {
		ran, err := fleet.instances[0].client.OncePer(patiently(t), name, 365*24*time.Hour, nothing)
		require.NoError(t, err)
		return ran
	}
	// Each step has a mark that nobody has asked about since the start.
	for _, step := range steps {
		require.True(t, runsJob(step.name))
	}

	for _, step := range steps {
		began := time.Now()
		s.list(step.dead).kill()
		fleet.rollOut(s.list(step.list))
		pause := fleet.turns().Of("fence").LongestPause(began, time.Now())
		t.Logf("%s: the longest pause was %v", step.name, pause.Round(time.Millisecond))
		assert.False(t, runsJob(step.name), "the done mark was lost: %s", step.name)
	}

	verdict := fleet.turns().Judge()
	t.Logf("%+v", verdict)
	assert.Zero(t, verdict.Overlaps)
	assert.Zero(t, verdict.StaleTokens)
	assert.Zero(t, verdict.Repeats)
	assert.NotEmpty(t, fleet.turns().Of("once"))
}
