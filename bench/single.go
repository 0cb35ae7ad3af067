package main

import (
	"context"
	"slices"

	"github.com/bsm/redislock"
	"github.com/redis/rueidis/rueidislock"

	"github.com/goredlock/go-redlock/integration/servers"
)

var (
	onCache         = ours("go-redlock, node may evict", lockMutex)
	bsmRedislock    = contender{name: "bsm/redislock", open: openRedislock}
	singleNodePeers = []contender{bsmRedislock, {name: "rueidislock", open: openRueidislock}}
)

func single(b *bench) error {
	fleet, err := b.fleet(1)
	if err != nil {
		return err
	}
	cache, err := b.fleet(1, servers.WithArgs("--maxmemory", "1gb", "--maxmemory-policy", "volatile-lru"))
	if err != nil {
		return err
	}
	b.say("The node that may evict has a memory limit and volatile-lru, and is not full.")
	for _, workers := range b.levels(1, 256) {
		title := plural(workers, "goroutine")
		all, err := b.alternate(title, slices.Concat(
			b.cycles(fleet, workers, sequential),
			b.cycles(cache, workers, onCache),
			b.cycles(fleet, workers, floorSequential),
			b.cycles(fleet, workers, singleNodePeers...)))
		if err != nil {
			return err
		}
		b.results(title, all, rateColumn, latencyColumn("p50", 0.5), column{"allocations", count, result.allocs}, errorsColumn)
		singleTargets(b, workers, all)
	}
	return nil
}

func singleTargets(b *bench, workers int, all results) {
	title := plural(workers, "goroutine") + ": "
	ratio := func(one, other contender) float64 { return all.named(one.name).rate() / all.named(other.name).rate() }
	for _, peer := range singleNodePeers {
		b.atLeast(title+"rate ÷ "+peer.name+"'s", ratio(sequential, peer), 1, times)
	}
	b.atLeast(title+"rate on a node that may evict ÷ on one that does not", ratio(onCache, sequential), 0.5, times)
	if workers == 256 {
		b.atLeast(title+"rate on a node that may evict ÷ "+bsmRedislock.name+"'s", ratio(onCache, bsmRedislock), 1, times)
	}
}

func openRedislock(nodes []string) (client, error) {
	conn := newGoRedis(nodes[0])
	locks := redislock.New(conn)
	return client{func(ctx context.Context, name string) (held, error) {
		lock, err := locks.Obtain(ctx, name, ttl, nil)
		return redislockLock{lock}, err
	}, conn.Close}, nil
}

type redislockLock struct{ lock *redislock.Lock }

func (l redislockLock) Unlock(ctx context.Context) error { return l.lock.Release(ctx) }

// openRueidislock uses one key a lock, not the default three, and a timeout that a busy machine meets.
func openRueidislock(nodes []string) (client, error) {
	locks, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption: rueidisOptions(nodes[0]), KeyMajority: 1, KeyValidity: ttl, TryNextAfter: ttl / 20, NoLoopTracking: true,
	})
	if err != nil {
		return client{}, err
	}
	return client{func(ctx context.Context, name string) (held, error) {
		_, release, err := locks.TryWithContext(ctx, name)
		return unlockFunc(release), err
	}, func() error { locks.Close(); return nil }}, nil
}
