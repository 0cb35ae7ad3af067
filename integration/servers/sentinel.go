package servers

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/gomodule/redigo/redis"
)

// MasterName is the name under which every [SentinelGroup] knows its master.
const MasterName = "redlock"

// A SentinelGroup is a master and a replica, watched by three Sentinels that
// start a fail-over after a second of silence.
type SentinelGroup struct {
	// Master and Replica are named for the roles that they start in.
	Master, Replica *Server
	Sentinels       Fleet
}

// StartSentinelGroup returns once the group is able to fail over. The options
// apply to the master and the replica; TLS covers the Sentinels too.
func StartSentinelGroup(opts ...Option) (*SentinelGroup, error) {
	g := &SentinelGroup{}
	if err := g.start(opts); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (g *SentinelGroup) start(opts []Option) (err error) {
	if g.Master, err = Start(append(slices.Clip(opts), WithHostNetwork())...); err != nil {
		return err
	}
	if g.Replica, err = Start(append(slices.Clip(opts), ReplicaOf(g.Master))...); err != nil {
		return err
	}
	data := g.Master.settings
	g.Sentinels, err = ReserveFleet(3, func(s *settings) {
		s.sentinel, s.hostNetwork, s.ipv6 = true, true, data.ipv6
		s.password, s.authority, s.clientCerts = data.sentinelPassword, data.authority, data.clientCerts
	})
	if err != nil {
		return err
	}
	for _, sentinel := range g.Sentinels {
		sentinel.settings.directives = g.directives(sentinel)
	}
	if err := g.Sentinels.Each((*Server).Start); err != nil {
		return err
	}
	return g.AwaitSettled()
}

// directives introduce the members to each other, which saves seconds of discovery.
func (g *SentinelGroup) directives(sentinel *Server) []directive {
	all := []directive{
		{"sentinel", "myid", sentinel.ID()},
		{"sentinel", "monitor", MasterName, g.Master.host(), g.Master.port.String(), "2"},
		{"sentinel", "down-after-milliseconds", MasterName, "1000"},
		{"sentinel", "failover-timeout", MasterName, "3000"},
		{"sentinel", "known-replica", MasterName, g.Replica.host(), g.Replica.port.String()},
	}
	if password := g.Master.settings.password; password != "" {
		all = append(all, directive{"sentinel", "auth-pass", MasterName, password})
	}
	for _, peer := range g.Sentinels {
		if peer != sentinel {
			all = append(all, directive{"sentinel", "known-sentinel", MasterName, peer.host(), peer.port.String(), peer.ID()})
		}
	}
	return all
}

// URL is the group's redis+sentinel:// or rediss+sentinel:// URL, with both passwords.
func (g *SentinelGroup) URL() string {
	u := g.Sentinels[0].url("", g.Master.settings.password)
	u.Scheme += "+sentinel"
	query := url.Values{"master_name": {MasterName}, "addr": g.Sentinels[1:].Addrs()}
	if password := g.Master.settings.sentinelPassword; password != "" {
		query.Set("sentinel_password", password)
	}
	u.RawQuery = query.Encode()
	return u.String()
}

// AwaitMaster waits until all three Sentinels name s as the master.
func (g *SentinelGroup) AwaitMaster(s *Server) error {
	return g.Sentinels.await(func(sentinel *Server) error {
		addr, err := redis.Strings(sentinel.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", MasterName))
		if err == nil && net.JoinHostPort(addr[0], addr[1]) != s.Addr() {
			return fmt.Errorf("its master is %v, not %s", addr, s.Addr())
		}
		return err
	})
}

// AwaitSettled waits until all three Sentinels see each other and a replica
// in sync, as they must for another fail-over.
func (g *SentinelGroup) AwaitSettled() error {
	return g.Sentinels.await(func(sentinel *Server) error {
		return errors.Join(
			checkMembers(sentinel, "SENTINELS", map[string]string{"flags": "sentinel"}),
			checkMembers(sentinel, "REPLICAS", map[string]string{"flags": "slave", "master-link-status": "ok"}),
		)
	})
}

func checkMembers(sentinel *Server, kind string, want map[string]string) error {
	members, err := redis.Values(sentinel.Do("SENTINEL", kind, MasterName))
	if err != nil {
		return err
	}
	for _, member := range members {
		fields, err := redis.StringMap(member, nil)
		if err != nil {
			return err
		}
		for field, value := range want {
			if fields[field] != value {
				return fmt.Errorf("among its %s, %s has %s %q", strings.ToLower(kind), fields["name"], field, fields[field])
			}
		}
	}
	return nil
}

// Close closes every member.
func (g *SentinelGroup) Close() error {
	members := append(Fleet{g.Master, g.Replica}, g.Sentinels...)
	return slices.DeleteFunc(members, func(s *Server) bool { return s == nil }).Close()
}
