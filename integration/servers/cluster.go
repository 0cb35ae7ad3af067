package servers

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gomodule/redigo/redis"
)

const (
	shards    = 3
	slotCount = 16384
	// busOffset is how far above its own port a member talks to the others.
	busOffset = 10000
)

// A Cluster is a Redis Cluster of three masters, each with a third of the
// slots and a replica. It starts a fail-over after two seconds of silence.
type Cluster struct {
	// Masters and Replicas are named for the roles that they start in.
	// Replicas[i] follows Masters[i].
	Masters, Replicas Fleet
}

// StartCluster returns once the cluster serves every slot, and is able to fail
// over. The options apply to every member.
func StartCluster(opts ...Option) (*Cluster, error) {
	members, err := ReserveFleet(2*shards, slices.Concat(opts, []Option{asClusterMember})...)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Masters: members[:shards:shards], Replicas: members[shards:]}
	if err := c.start(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func asClusterMember(s *settings) {
	s.hostNetwork = true
	s.directives = append(s.directives,
		directive{"cluster-enabled", "yes"},
		directive{"cluster-node-timeout", "2000"},
		// Keeps each replica with its master, and each master a master when it has no slots.
		directive{"cluster-allow-replica-migration", "no"},
		// CLUSTER SLOTS leaves out a replica until it has been sent something.
		directive{"repl-ping-replica-period", "1"},
	)
	if s.authority != nil {
		s.directives = append(s.directives, directive{"tls-cluster", "yes"})
	}
}

func (c *Cluster) start() error {
	for _, member := range c.Members() {
		if err := os.WriteFile(member.path(clusterFile), []byte(c.layout(member)), 0o600); err != nil {
			return fmt.Errorf("servers: %w", err)
		}
	}
	if err := c.Masters.Each((*Server).Start); err != nil {
		return err
	}
	if err := c.Replicas.Each((*Server).Start); err != nil {
		return err
	}
	return errors.Join(c.Replicas.await((*Server).checkInSync), c.Members().await((*Server).checkClusterUp))
}

// layout introduces the members to each other, which saves seconds of gossip.
func (c *Cluster) layout(reader *Server) string {
	var text strings.Builder
	for i, member := range c.Members() {
		shard := i % shards
		role, slots := "master -", fmt.Sprintf(" %d-%d", shard*slotCount/shards, (shard+1)*slotCount/shards-1)
		if i >= shards {
			role, slots = "slave "+c.Masters[shard].ID(), ""
		}
		if member == reader {
			role = "myself," + role
		}
		fmt.Fprintf(&text, "%s %s:%s@%d %s 0 0 %d connected%s\n",
			member.ID(), member.host(), member.port, member.port.number+busOffset, role, shard+1, slots)
	}
	fmt.Fprintf(&text, "vars currentEpoch %d lastVoteEpoch 0\n", shards)
	return text.String()
}

// Members lists the masters, and then the replicas.
func (c *Cluster) Members() Fleet { return slices.Concat(c.Masters, c.Replicas) }

// Addrs lists the address of each of the [Cluster.Members].
func (c *Cluster) Addrs() []string { return c.Members().Addrs() }

// URL is the cluster's redis+cluster:// or rediss+cluster:// URL, with its
// password. It names the three masters.
func (c *Cluster) URL() string { return c.URLAs("", c.Masters[0].settings.password) }

// URLAs is the cluster's URL with other credentials.
func (c *Cluster) URLAs(user, password string) string {
	u := c.Masters[0].url(user, password)
	u.Scheme += "+cluster"
	u.RawQuery = url.Values{"addr": c.Masters[1:].Addrs()}.Encode()
	return u.String()
}

// Close closes every member.
func (c *Cluster) Close() error { return c.Members().Close() }

// BusAddr is where a member of a [Cluster] listens to the others.
func (s *Server) BusAddr() string {
	return net.JoinHostPort(s.host(), strconv.Itoa(s.port.number+busOffset))
}

func (s *Server) checkClusterUp() error {
	info, err := redis.String(s.Do("CLUSTER", "INFO"))
	if err == nil && !strings.Contains(info, "cluster_state:ok") {
		return errors.New("its cluster is down")
	}
	return err
}
