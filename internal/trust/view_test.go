package trust

import (
	"context"
	"crypto/rand"
	"maps"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
)

// A server is what a node would say of itself.
type server struct {
	runID      string
	generation string
	born       time.Duration
	started    time.Duration
	stopped    bool
	foundings  map[string]store.Founding
	clock      *clock.Fake
}

func (s *server) Stop() { s.stopped = true }

func (s *server) Restart() {
	*s = server{runID: rand.Text(), started: s.clock.Now().Wall, foundings: map[string]store.Founding{}, clock: s.clock}
}

func (s *server) Flush() { s.generation, s.foundings = "", map[string]store.Founding{} }

func (s *server) probe() Probe {
	if s.stopped {
		return Probe{Err: refusal()}
	}
	now := s.clock.Now()
	if s.generation == "" {
		s.generation, s.born = rand.Text(), now.Wall
	}
	record := store.Record{Generation: store.Generation{ID: s.generation, RunID: s.runID}, Age: now.Wall - s.born, Foundings: maps.Clone(s.foundings)}
	return Probe{RunID: s.runID, uptime: now.Wall - s.started, Record: record, At: now}
}

// refusal returns the error of a dial to a node that is not running.
func refusal() error {
	node := embedded.New(clock.Real{})
	node.Stop()
	endpoint := transport.Fixed("", "node:6379", func(ctx context.Context, address string) (redis.Conn, error) {
		return redis.DialContext(ctx, "tcp", address, redis.DialContextFunc(node.Dial))
	})
	_, err := transport.NewLink(endpoint, clock.Real{}, transport.Hooks{}).Dial(context.Background())
	return err
}

// A fleet is three fresh nodes, on a clock that stands still.
type fleet struct {
	clock *clock.Fake
	nodes []*server
}

func newFleet() *fleet {
	f := &fleet{clock: clock.NewFake(0)}
	for i := range 3 {
		f.nodes = append(f.nodes, &server{clock: f.clock})
		f.nodes[i].Restart()
	}
	return f
}

// A client is a view of a fleet.
type client struct {
	*fleet
	*View
}

func (f *fleet) newClient() *client { return f.newClientOf("a", "b", "c") }

func (f *fleet) newClientOf(addresses ...string) *client {
	return &client{f, NewView(guarding, addresses)}
}

func (c *client) probeAll() (probes []Probe) {
	for _, node := range c.nodes {
		probes = append(probes, node.probe())
	}
	return probes
}

func (c *client) found(probeAll func() []Probe) {
	first, second := probeAll(), []Probe(nil)
	if c.LooksUnused(first) {
		c.clock.Advance(FirstUseWait)
		second = probeAll()
	}
	c.View = c.WithProbes(first, second)
}

func (c *client) check(nodes ...int) {
	for _, node := range nodes {
		if c.nodes[node].foundings[c.List].Generations == nil && c.Founding != nil {
			c.nodes[node].foundings[c.List] = store.Founding{Generations: append([]string{}, c.Founding.Generations...)}
		}
		c.View = c.With(node, c.nodes[node].probe().Reading)
	}
}

func (c *client) start() *client {
	c.found(c.probeAll)
	c.check(0, 1, 2)
	return c
}

// granting returns the nodes whose grant would count now.
func (c *client) granting() (nodes []int) {
	for node := range c.nodes {
		if now := c.clock.Now(); c.Founded && c.Nodes[node] != nil && c.Objection(node, grant, now, now) == nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func TestFreshNodesGrantAtOnce(t *testing.T) {
	f := newFleet()
	assert.Equal(t, []int{0, 1, 2}, f.newClient().start().granting())
	assert.Equal(t, []int{0, 1, 2}, f.newClientOf("c", "a", "b").start().granting())
}

func TestNoGrantCountsBeforeAQuorumHasTheFounding(t *testing.T) {
	c := newFleet().newClient()
	c.found(c.probeAll)
	c.check(0)
	assert.Empty(t, c.granting())
	c.check(1)
	assert.Equal(t, []int{0, 1}, c.granting())
}

func TestARestartedNodeWaitsOutTheGuardTime(t *testing.T) {
	f := newFleet()
	witness := f.newClient().start()
	f.nodes[0].Restart()
	f.nodes[1].Restart()
	clients := []*client{f.newClient().start(), f.newClientOf("other", "spelling", "entirely").start(), witness.start()}

	f.clock.Advance(guard - FirstUseWait - 1) // One of the clients has waited already.
	for _, c := range clients {
		assert.Equal(t, []int{2}, c.granting())
	}
	f.clock.Advance(1)
	for _, c := range clients {
		assert.Equal(t, []int{0, 1, 2}, c.granting())
	}
}

func TestAClientRemembersAFoundingThatEveryNodeHasLost(t *testing.T) {
	f := newFleet()
	witness := f.newClient().start()
	for _, node := range f.nodes {
		node.Restart()
	}
	f.newClient().start()
	witness.check(0, 1, 2)
	assert.Empty(t, witness.granting())
}

func TestAStoppedNodeIsNoFounderAndNoObstacle(t *testing.T) {
	c := newFleet().newClient()
	c.nodes[2].Stop()
	c.found(c.probeAll)
	c.nodes[2].Restart()
	c.check(0, 1, 2)
	assert.Equal(t, []int{0, 1}, c.granting())
}

func TestASilentNodeInEitherReadPreventsAFounding(t *testing.T) {
	for _, silentIn := range []int{1, 2} {
		c, taken := newFleet().newClient(), 0
		c.found(func() []Probe {
			probes := c.probeAll()
			if taken++; taken == silentIn {
				probes[2] = Probe{Err: assert.AnError}
			}
			return probes
		})
		assert.Nil(t, c.Founding, "read %d", silentIn)
	}
}

func TestANodeThatRestartsBehindAFoundingIsNoFounder(t *testing.T) {
	f := newFleet()
	c, first := f.newClient(), true
	c.found(func() []Probe {
		probes := c.probeAll()
		if first {
			first = false
			f.newClient().start()
			f.nodes[2].Restart()
			probes[2] = c.probeAll()[2]
		}
		return probes
	})
	c.check(0, 1, 2)
	assert.Equal(t, []int{0, 1}, c.granting())
}

func TestAFoundingByAgeNeedsAnOldQuorum(t *testing.T) {
	c := newFleet().newClient()
	c.check(0)
	c.clock.Advance(time.Hour)
	c.View = c.WithFoundingByAge(c.clock.Now())
	require.Nil(t, c.Founding)

	c.check(1, 2)
	c.clock.Advance(guard + time.Second)
	c.nodes[2].Restart()
	c.check(2)
	c.View = c.WithFoundingByAge(c.clock.Now())
	require.Equal(t, 3, c.Lacking().Len())
	c.check(0, 1, 2)
	assert.Zero(t, c.Lacking())
	assert.Equal(t, []int{0, 1}, c.granting())
}

func TestAServerListedTwiceCountsOnce(t *testing.T) {
	f := newFleet()
	f.nodes[2] = f.nodes[0]
	c := f.newClient().start()
	assert.Equal(t, []int{0, 1}, c.granting())
	assert.ErrorContains(t, c.Nodes[2].Excluded, "is the same server as a")
}

func TestAStepOfANodesClockDoesNotShortenItsWait(t *testing.T) {
	f := newFleet()
	c := f.newClient().start()
	f.nodes[0].Restart()
	c.check(0)
	f.clock.Jump(time.Hour)
	c.check(0)
	assert.Equal(t, []int{1, 2}, c.granting())
}

func TestAGenerationThatIsNotASecondOldIsNoFirstUse(t *testing.T) {
	c := newFleet().newClient()
	first := c.probeAll()
	c.clock.Advance(FirstUseWait - 1)
	assert.Nil(t, c.WithProbes(first, c.probeAll()).Founding)
}

func TestAFlushedFounderIsGuarded(t *testing.T) {
	c := newFleet().newClient().start()
	c.nodes[0].Flush()
	c.check(0)
	assert.Equal(t, []int{1, 2}, c.granting())
}

func TestOnlyNodesThatFormat1WouldTrustBecomeFounders(t *testing.T) {
	c := newFleet().newClient()
	c.clock.Advance(time.Hour)
	c.nodes[1].Restart()
	c.nodes[2].Restart()
	c.nodes[0].foundings[c.List] = store.Founding{RunIDs: []string{c.nodes[1].runID}}
	assert.Equal(t, []int{0, 1}, c.start().granting(), "one by its age, and one as a founder")
}
