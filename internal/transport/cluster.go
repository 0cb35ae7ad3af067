package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/vote"
)

// ClusterNodes is how many nodes a cluster serves as.
const ClusterNodes = 3

// A cluster is several independent masters already, so it serves as three nodes: one
// hash slot in each third of the range. They are spaced unevenly, since a new master
// takes the same part of each third.
var clusterSlots = [ClusterNodes]struct {
	number int64
	tag    string
}{{700, "{cc}"}, {7994, "{ws}"}, {15503, "{gu}"}}

const (
	// topologyLife lets a cluster's three nodes share one round of questions.
	topologyLife = 250 * time.Millisecond
	// answerGrace is how long the masters beyond a majority are waited for.
	answerGrace = 50 * time.Millisecond
	// seedInterval is how often a seed is asked, on a new connection, which cluster it is in.
	seedInterval = 20 * time.Second
)

var errOtherCluster = errors.New("is in another cluster")

// ViaCluster returns the endpoint of the cluster that these servers belong to; see [Endpoint.Nodes].
func ViaCluster(name string, seeds []string, dial Dialer) *Endpoint {
	return &Endpoint{name: name, dial: dial, manager: "cluster", seeds: seeds}
}

// Nodes returns the nodes that an endpoint stands for, for one client: itself, or a cluster's three slots.
func (e *Endpoint) Nodes(c clock.Clock) []*Endpoint {
	if e.seeds == nil {
		return []*Endpoint{e}
	}
	shared := &cluster{electors: newElectors(c, e.seeds, e.dial), turn: make(chan struct{}, 1)}
	shared.query = shared.askMember
	var nodes []*Endpoint
	for i, slot := range clusterSlots {
		node := *e
		node.name, node.tag, node.seeds = fmt.Sprint(e.name, "/slot", slot.number), slot.tag, nil
		node.newLocator = func(clock.Clock) locator { return slotLocator{shared, i} }
		nodes = append(nodes, &node)
	}
	return nodes
}

// A cluster finds the masters of our slots.
type cluster struct {
	*electors
	// members are the ids of the servers that the last majority knew of, or nil.
	members atomic.Pointer[[]string]

	// Whoever has put a value into turn owns the rest: the last round of questions.
	turn                 chan struct{}
	won                  majority
	err                  error
	began, ended, seeded clock.Instant
}

type slotLocator struct {
	*cluster
	index int
}

func (s slotLocator) master(ctx context.Context) (location, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return location{}, context.Cause(ctx)
	}
	if now := s.clock.Now(); s.won.opinion == nil && s.err == nil || now.Reached(s.ended.Add(topologyLife)) {
		won, err := s.choice(ctx, 1, answerGrace)
		if err != nil && ctx.Err() != nil {
			return location{}, err // It says nothing to the other callers.
		}
		s.won, s.err, s.began, s.ended = won, err, now, s.clock.Now()
		s.noteMembers(now)
	}
	if s.err != nil {
		return location{}, s.err
	}
	id, address, served := strings.Cut(strings.Split(s.won.choice, " ")[s.index], "@")
	if !served {
		return location{}, errors.New("no master serves this slot")
	}
	// A fail-over swaps one elector for another, so the old and the new master can each
	// have a majority that includes itself.
	others := len(slices.DeleteFunc(slices.Clone(s.won.ids), func(other string) bool { return other == id }))
	return location{address: address, asOf: s.began, contested: others < min(vote.Majority(s.won.size).Quorum(), s.won.size-1)}, nil
}

// noteMembers follows a round of questions. The client stays with the cluster that it
// knows, whoever takes over a member's address, until its seeds lead to another.
func (c *cluster) noteMembers(now clock.Instant) {
	known := c.members.Load() != nil
	if c.err == nil {
		c.members.Store(&c.won.members)
	}
	if !known {
		c.seeded = now
	}
	if known && (now.Reached(c.seeded.Add(seedInterval)) || errors.Is(c.err, errOtherCluster)) {
		c.seeded = now
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.life.Err() == nil {
			c.queries.Go(c.followSeeds)
		}
	}
}

func (c *cluster) followSeeds() {
	for _, seed := range c.seeds {
		fresh := &redis.Pool{DialContext: func(ctx context.Context) (redis.Conn, error) { return c.dial(ctx, seed) }}
		switch err := c.opinion(fresh, seed).err; {
		case err == nil:
			return
		case errors.Is(err, errOtherCluster):
			c.leave()
			return
		}
	}
}

// leave forgets the cluster, so that the next round starts from the seeds.
func (c *cluster) leave() {
	select {
	case c.turn <- struct{}{}:
		c.members.Store(nil)
		c.keep(nil, nil)
		<-c.turn
	case <-c.life.Done():
	}
}

func (c *cluster) askMember(ctx context.Context, conn redis.Conn, address string) (opinion, error) {
	o, err := askClusterNode(ctx, conn, address)
	if known := c.members.Load(); err == nil && known != nil && !slices.ContainsFunc(o.members, func(id string) bool { return slices.Contains(*known, id) }) {
		return opinion{}, errOtherCluster
	}
	return o, err
}

// askClusterNode asks which masters have our slots. Only a master that has slots is an elector.
func askClusterNode(ctx context.Context, conn redis.Conn, address string) (o opinion, err error) {
	id, err := redis.String(redis.DoContext(conn, ctx, "CLUSTER", "MYID"))
	if HasCode(err, "cluster support") {
		return o, fmt.Errorf("%w; leave +cluster out of the URL", err)
	}
	ranges, slotsErr := redis.Values(redis.DoContext(conn, ctx, "CLUSTER", "SLOTS"))
	if err := cmp.Or(err, slotsErr); err != nil {
		return o, err
	}
	var masters [len(clusterSlots)]string
	owners := map[string]bool{}
	for _, entry := range ranges {
		r, err := readSlotRange(entry, address)
		if err != nil {
			return o, err
		}
		for i, slot := range clusterSlots {
			if r.first <= slot.number && slot.number <= r.last {
				masters[i] = r.id + "@" + r.address
			}
		}
		if !owners[r.id] {
			owners[r.id], o.members = true, append(append(o.members, r.id), r.replicas...)
		}
		if r.id == id {
			o.id = id
		} else if !slices.Contains(o.others, r.address) {
			o.others = append(o.others, r.address)
		}
	}
	if len(ranges) == 0 {
		return o, errors.New("the cluster has no slots assigned")
	}
	o.choice, o.size = strings.Join(masters[:], " "), len(owners)
	return o, nil
}

type slotRange struct {
	first, last int64
	address, id string
	replicas    []string
}

// readSlotRange reads an entry of CLUSTER SLOTS from the server at this address.
func readSlotRange(entry any, from string) (r slotRange, err error) {
	var (
		master     []any
		host, port string
	)
	fields, _ := entry.([]any)
	replicas, err := redis.Scan(fields, &r.first, &r.last, &master)
	if err != nil {
		return r, ErrNonsense
	}
	for _, replica := range replicas {
		var id string
		fields, _ := replica.([]any)
		if _, err := redis.Scan(fields, nil, nil, &id); err == nil {
			r.replicas = append(r.replicas, id)
		}
	}
	var number int
	if _, err := redis.Scan(master, &host, &number, &r.id); err != nil {
		return r, ErrNonsense
	}
	if port = strconv.Itoa(number); host == "" { // It is on the host that was asked.
		host, _, _ = net.SplitHostPort(from)
	}
	if r.address = net.JoinHostPort(host, port); strings.Contains(r.id+r.address, " ") {
		return r, ErrNonsense
	}
	return r, nil
}

// Tag returns the hash tag that follows the prefix in each key on this node, or "".
func (l *Link) Tag() string { return l.endpoint.tag }

// NodeKey returns what a key is called on this node. [Command.Keys] are renamed so as they are written.
func (l *Link) NodeKey(key string) string {
	return l.hooks.Prefix + l.endpoint.tag + strings.TrimPrefix(key, l.hooks.Prefix)
}

// ClientKey undoes [Link.NodeKey].
func (l *Link) ClientKey(key string) string {
	return l.hooks.Prefix + strings.TrimPrefix(key, l.hooks.Prefix+l.endpoint.tag)
}
