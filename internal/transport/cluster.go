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
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/clock"
)

// A cluster is several independent masters already, so it serves as three nodes: one
// hash slot in each third of the range. They are spaced unevenly, since a new master
// takes the same part of each third.
var clusterSlots = [...]struct {
	number int64
	tag    string
}{{700, "{cc}"}, {7994, "{ws}"}, {15503, "{gu}"}}

// topologyLife lets a cluster's three nodes share one round of questions.
const topologyLife = 250 * time.Millisecond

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
	shared.query = askClusterNode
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
	// Whoever has put a value into turn owns the rest: the last round of questions.
	turn         chan struct{}
	masters      []string
	began, ended clock.Instant
	err          error
}

type slotLocator struct {
	*cluster
	index int
}

func (s slotLocator) master(ctx context.Context) (string, clock.Instant, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return "", clock.Instant{}, context.Cause(ctx)
	}
	if now := s.clock.Now(); s.masters == nil || now.Reached(s.ended.Add(topologyLife)) {
		var choice string
		choice, _, s.err = s.choice(ctx, 1)
		s.masters, s.began, s.ended = strings.Split(choice, " "), now, s.clock.Now()
	}
	switch {
	case s.err != nil:
		return "", s.began, s.err
	case s.masters[s.index] == "":
		return "", s.began, errors.New("no master serves this slot")
	}
	return s.masters[s.index], s.began, nil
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
	for _, entry := range ranges {
		r, err := readSlotRange(entry, address)
		if err != nil {
			return o, err
		}
		for i, slot := range clusterSlots {
			if r.first <= slot.number && slot.number <= r.last {
				masters[i] = r.address
			}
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
	o.choice = strings.Join(masters[:], " ")
	return o, nil
}

type slotRange struct {
	first, last int64
	address, id string
}

// readSlotRange reads an entry of CLUSTER SLOTS from the server at this address.
func readSlotRange(entry any, from string) (r slotRange, err error) {
	var (
		master     []any
		host, port string
	)
	fields, _ := entry.([]any)
	if _, err := redis.Scan(fields, &r.first, &r.last, &master); err != nil {
		return r, ErrNonsense
	}
	var number int
	if _, err := redis.Scan(master, &host, &number, &r.id); err != nil {
		return r, ErrNonsense
	}
	if port = strconv.Itoa(number); host == "" { // It is on the host that was asked.
		host, _, _ = net.SplitHostPort(from)
	}
	r.address = net.JoinHostPort(host, port)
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
