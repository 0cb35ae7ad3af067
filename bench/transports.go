package main

import (
	"crypto/tls"
	"errors"
	"sync"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

func transports(b *bench) error {
	authority, err := servers.GenerateAuthority()
	if err != nil {
		return err
	}
	plain, plainErr := b.fleet(5)
	secure, secureErr := b.fleet(5, servers.WithTLS(authority))
	groups, groupsErr := sentinelGroups(b, 5)
	if err := errors.Join(plainErr, secureErr, groupsErr); err != nil {
		return err
	}
	viaSentinel := contender{name: "Sentinel", open: func([]string) (client, error) { return mutex.open(groups) }}
	b.say("The mutex on five nodes. Behind Sentinel each master also feeds a replica, on the same cores.")
	for _, workers := range b.levels(1, 256) {
		title := plural(workers, "goroutine")
		all, err := b.alternate(title, append(
			b.cycles(plain, workers, ours("TCP", lockMutex), viaSentinel),
			b.cycles(secure, workers, overTLS(authority.ClientConfig()))...))
		if err != nil {
			return err
		}
		b.results(title, all, rateColumn, relativeColumn("÷ TCP", all.named("TCP")), errorsColumn)
	}
	return nil
}

func overTLS(config *tls.Config) contender {
	return contender{name: "TLS", open: func(nodes []string) (client, error) {
		var pools []*pool.Pool
		for _, node := range nodes {
			p, err := pool.Open(node, pool.WithTLS(config))
			if err != nil {
				return client{}, err
			}
			pools = append(pools, p)
		}
		c, err := redlock.New(pools)
		return use(lockMutex).on(c), err
	}}
}

// sentinelGroups starts the groups side by side, since each takes seconds to settle, and returns their URLs.
func sentinelGroups(b *bench, size int) (urls []string, err error) {
	groups, failures := make([]*servers.SentinelGroup, size), make([]error, size)
	var starting sync.WaitGroup
	for i := range groups {
		starting.Go(func() { groups[i], failures[i] = servers.StartSentinelGroup() })
	}
	starting.Wait()
	for i, group := range groups {
		if failures[i] == nil {
			b.atEnd(group.Close)
			urls = append(urls, group.URL())
		}
	}
	return urls, errors.Join(failures...)
}
