package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

// afterFault outlasts a fail-over and the guard time.
const afterFault = 25 * time.Second

// An outage is a fault in some nodes.
type outage struct {
	name  string
	nodes []string
	fault func() error
}

func outages(b *bench) error {
	all, err := prepareOutages(b)
	if err != nil {
		return err
	}
	rows := make([][]string, len(all))
	var running errgroup.Group // They mostly wait, so they run side by side.
	for i, o := range all {
		running.Go(func() error {
			pause, lease, err := o.suffer()
			rows[i] = []string{o.name, seconds(pause.Seconds()), lease}
			return err
		})
	}
	if err := running.Wait(); err != nil {
		return err
	}
	b.say("Default options. One client holds a lease, and another locks a new name every 10 ms, for %v after the fault. "+
		"Sentinels give up on a master after 1 s, and a cluster after 2 s.", afterFault)
	b.table([]string{"fault", "longest time without a grant", "the held lease"}, rows)
	return nil
}

func prepareOutages(b *bench) (all []outage, err error) {
	flush := func(s *servers.Server) error { return errorOf(s.Do("FLUSHALL")) }
	evicting := []servers.Option{servers.WithArgs("--maxmemory", "6mb", "--maxmemory-policy", "volatile-ttl")}
	for _, c := range []struct {
		name         string
		size, struck int
		fault        func(*servers.Server) error
		options      []servers.Option
	}{
		{"one Redis restarts empty", 1, 1, (*servers.Server).Restart, nil},
		{"a cache evicts the lock", 1, 1, overfill, evicting},
		{"a cache is flushed", 1, 1, flush, evicting},
		{"one of three masters dies", 3, 1, (*servers.Server).Kill, nil},
		{"one of three masters freezes", 3, 1, (*servers.Server).Pause, nil},
		{"two of five masters die", 5, 2, (*servers.Server).Kill, nil},
	} {
		fleet, err := b.fleet(c.size, c.options...)
		if err != nil {
			return nil, err
		}
		all = append(all, outage{c.name, fleet.Addrs(), func() error { return fleet[:c.struck].Each(c.fault) }})
	}
	group, err := servers.StartSentinelGroup()
	if err != nil {
		return nil, err
	}
	b.atEnd(group.Close)
	sharded, err := servers.StartCluster()
	if err != nil {
		return nil, err
	}
	b.atEnd(sharded.Close)
	return append(all,
		outage{"Sentinel's master dies", []string{group.URL()}, group.Master.Kill},
		outage{"a cluster's master dies", []string{sharded.URL()}, sharded.Masters[0].Kill}), nil
}

// overfill writes twice the memory limit in keys that outlive any lock, so that locks are evicted first.
func overfill(s *servers.Server) (err error) {
	for i := 0; i < 1200 && err == nil; i++ {
		_, err = s.Do("SET", freshName(), make([]byte, 10_000), "EX", 3600)
	}
	return err
}

// suffer returns the longest time between two grants, and what became of a lease that was held.
func (o outage) suffer() (pause time.Duration, fate string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), afterFault+patience)
	defer cancel()
	var clients [2]*redlock.Client
	for i := range clients {
		if clients[i], err = redlock.Open(o.nodes); err != nil {
			return 0, "", err
		}
		defer clients[i].Close()
	}
	name := freshName()
	lease, err := clients[0].Mutex(name).Lock(ctx)
	if err != nil {
		return 0, "", err
	}
	time.Sleep(time.Second)
	last := time.Now()
	var fault errgroup.Group
	fault.Go(o.fault)
	for end := last.Add(afterFault); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		if errorOf(clients[1].Mutex(name).TryLock(ctx)) == nil && lease.Context().Err() == nil {
			return 0, "", errors.New(o.name + ": two holders")
		}
		if other, err := clients[1].Mutex(freshName()).TryLock(ctx); err == nil {
			pause, last = max(pause, time.Since(last)), time.Now()
			_ = other.Unlock(ctx) // A release that fails delays no other name.
		}
	}
	if fate = "kept"; lease.Context().Err() != nil {
		fate = "lost"
	}
	return max(pause, time.Since(last)), fate, fault.Wait()
}
