package redlock

import (
	"cmp"
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/queue"
	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/trust"
	"github.com/goredlock/go-redlock/internal/vote"
	"github.com/goredlock/go-redlock/pool"
)

// closeLimit bounds how long Close waits for a node that does not answer.
const closeLimit = time.Second

// A Client takes locks on one set of nodes. A program needs just one: all its
// goroutines share a connection to each node.
type Client struct {
	config   clientSettings
	defaults *settings
	owner    store.Owner
	group    *quorum.Group
	queues   *queue.Queues
	holds    *registry
	suspends suspendWatch
	tokens   tokenSource
	jobs     runningJobs
	// newcomers has an entry for each waiting call that is trying without a place in line.
	newcomers chan struct{}
	// logs and events carry what happens in the background to the logger and the observer.
	logs, events callbackQueue

	workers sync.WaitGroup
	closed  sync.Once
}

// Open returns a client for the masters at these addresses, 1 to 64 of them, in
// the forms that [pool.Open] takes. Open waits for no I/O, so a service starts while nodes are down.
func Open(addresses []string, options ...Option) (*Client, error) {
	if err := checkSize(len(addresses)); err != nil {
		return nil, err
	}
	pools := make([]*pool.Pool, len(addresses))
	for i, address := range addresses {
		var err error
		if pools[i], err = pool.Open(address); err != nil {
			return nil, invalidf("node %d: %w", i+1, err)
		}
	}
	return New(pools, options...)
}

// New is [Open] for nodes that take more than an address to reach.
func New(pools []*pool.Pool, options ...Option) (*Client, error) {
	c := &Client{config: clientSettings{Policy: trust.Policy{Guard: DefaultGuardTime}, clock: clock.Real{}}}
	c.newcomers = make(chan struct{}, mostNewcomers)
	var err error
	c.defaults, err = settings{ttl: DefaultTTL, weight: 1, driftFactor: defaultDriftFactor, client: &c.config}.with(options)
	if err := cmp.Or(checkPools(pools), err, c.config.check()); err != nil {
		return nil, err
	}
	endpoints, err := c.nodesOf(pools)
	if err != nil {
		return nil, err
	}
	c.config.Guard, c.config.DriftFactor = c.defaults.guard, c.defaults.driftFactor
	c.owner.PID = os.Getpid()
	c.owner.Host, _ = os.Hostname() // It is only shown to people.
	c.holds = &registry{holds: map[*hold]struct{}{}}
	c.suspends.clock, c.suspends.holds = c.config.clock, c.holds
	nodes := make([]queue.Node, len(endpoints))
	c.group = quorum.New(endpoints, quorum.Config{
		Policy: c.config.Policy, Clock: c.config.clock, Prefix: c.config.prefix, MinAge: c.defaults.ageToGrant(),
		Holding: func() bool { return !c.holds.empty() }, Forgot: c.nodeForgot, OtherSeen: c.otherSeen, VoteChanged: c.voteChanged,
	})
	for i := range nodes {
		nodes[i] = c.group.Link(i)
	}
	c.queues = queue.New(nodes, c.config.clock, c.config.prefix, c.group.RoundTrip)
	if stepped, ok := c.config.clock.(timing.Stepped); ok {
		stepped.Follow(follower{c})
	}
	c.group.Connect()
	return c, nil
}

// nodesOf gives each cluster its three nodes.
func (c *Client) nodesOf(pools []*pool.Pool) (nodes []*transport.Endpoint, err error) {
	for _, p := range pools {
		endpoint := (*transport.Endpoint)(p)
		if endpoint.IsCluster() && strings.ContainsAny(c.config.prefix, "{}") {
			return nil, invalidf("the prefix has a brace, which on a cluster would choose the slot")
		}
		nodes = append(nodes, endpoint.Nodes(c.config.clock)...)
	}
	return nodes, checkSize(len(nodes))
}

func checkSize(nodes int) error {
	switch {
	case nodes == 0:
		return invalidf("no nodes are given")
	case nodes > vote.MaxNodes:
		return invalidf("%d nodes are given, and the most is %d", nodes, vote.MaxNodes)
	}
	return nil
}

func checkPools(pools []*pool.Pool) error {
	if err := checkSize(len(pools)); err != nil {
		return err
	}
	seen := map[string]bool{}
	for i, p := range pools {
		switch {
		case p == nil || p.String() == "":
			return invalidf("node %d is not a pool from pool.Open or pool.FromRedigo", i+1)
		case seen[p.String()]:
			return invalidf("node %d, %v, is listed twice", i+1, p)
		}
		seen[p.String()] = true
	}
	return nil
}

// Shutdown refuses new locks, ends every wait and every lease's context, and
// closes the client once the holders have unlocked. Until then it goes on renewing.
// If ctx ends first it returns that error and leaves the client refusing new locks
// and renewing held ones, for another Shutdown or for [Client.Close].
func (c *Client) Shutdown(ctx context.Context) error {
	if c.group == nil {
		return nil
	}
	if !c.stop(ctx, (*hold).endContexts) && !c.holds.empty() {
		return interrupted(ctx, nil)
	}
	return c.Close()
}

// Close ends every lease and hangs up. It releases no lock, since its holder may
// still be working: held keys expire. Releases, rollbacks, log lines and events
// that are under way get a second to finish. It always returns nil.
func (c *Client) Close() error {
	if c.group == nil {
		return nil
	}
	c.closed.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
		defer cancel()
		c.stop(ctx, (*hold).abandon)
		c.group.Close(ctx)
		c.workers.Wait()
		c.logs.drain(ctx)
		c.events.drain(ctx)
	})
	return nil
}

// stop refuses new locks, tells each hold, and reports whether all had ended before ctx did.
func (c *Client) stop(ctx context.Context, tell func(*hold)) bool {
	c.group.StopGranting()
	idle := c.holds.close()
	c.queues.Close()
	for _, h := range c.holds.all() {
		tell(h)
	}
	select {
	case <-idle:
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *Client) now() clock.Instant { return c.config.clock.Now() }

// check is the start of a call that takes no lock.
func (c *Client) check(ctx context.Context) error {
	switch {
	case c.group == nil:
		return errZeroValue
	case ctx.Err() != nil:
		return interrupted(ctx, nil)
	case c.group.Closed():
		return ErrClosed
	}
	return nil
}

// failure is the error of a call whose round fell short for this reason.
func (c *Client) failure(ctx context.Context, round *quorum.Round, reason error) error {
	switch {
	case c.group.Closed():
		return ErrClosed
	case ctx.Err() == nil:
		return reason
	}
	if shortfall := round.Shortfall(); shortfall.Certain || shortfall.Likely {
		return interrupted(ctx, reason)
	}
	return interrupted(ctx, nil)
}

// noQuorum is [Client.failure] for a round about one name.
func (c *Client) noQuorum(ctx context.Context, round *quorum.Round, name string) error {
	return c.failure(ctx, round, newError(ErrNoQuorum, round.Shortfall(), name))
}
