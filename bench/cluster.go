package main

import (
	"errors"

	"github.com/go-redsync/redsync/v4"
	syncredis "github.com/go-redsync/redsync/v4/redis"
	syncgoredis "github.com/go-redsync/redsync/v4/redis/goredis/v9"
	goredis "github.com/redis/go-redis/v9"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlockgoredis"
)

func cluster(b *bench) error {
	c, err := servers.StartCluster()
	if err != nil {
		return err
	}
	b.atEnd(c.Close)
	newGoRedisCluster := func() *goredis.ClusterClient {
		return goredis.NewClusterClient(&goredis.ClusterOptions{Addrs: c.Addrs(), PoolSize: poolSize, Protocol: 2, DisableIdentity: true})
	}
	byURL := contender{name: "go-redlock by URL", open: func([]string) (client, error) { return sequential.open([]string{c.URL()}) }}
	borrowing := contender{name: "go-redlock through go-redis", open: func([]string) (client, error) {
		rdb := newGoRedisCluster()
		locks, err := redlockgoredis.New(rdb)
		return use(lockMutex).on(locks), errors.Join(err, rdb.Close())
	}}
	peer := redsyncOn("go-redis", func(string) (syncredis.Pool, func() error, error) {
		rdb := newGoRedisCluster()
		return syncgoredis.NewPool(rdb), rdb.Close, nil
	}, redsync.WithTries(1))
	onOnePool := contender{name: peer.name, open: func(nodes []string) (client, error) { return peer.open(nodes[:1]) }}

	b.say("Three masters, each with a replica on the same cores. Our lock is on a quorum of three slots, and redsync's on one.")
	for _, workers := range b.levels(1, 256) {
		title := plural(workers, "goroutine")
		all, err := b.alternate(title, b.cycles(c.Members(), workers, byURL, borrowing, onOnePool))
		if err != nil {
			return err
		}
		b.results(title, all, rateColumn, relativeColumn("÷ redsync", all.named(peer.name)), errorsColumn)
		if workers == 256 {
			b.atLeast(title+": rate ÷ redsync's", all.named(byURL.name).rate()/all.named(peer.name).rate(), 3, times)
			b.atLeast(title+": through go-redis ÷ by URL", all.named(borrowing.name).rate()/all.named(byURL.name).rate(), 0.95, times)
		}
	}
	return nil
}
