package main

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/go-redsync/redsync/v4"
	syncredis "github.com/go-redsync/redsync/v4/redis"
	syncgoredis "github.com/go-redsync/redsync/v4/redis/goredis/v9"
	syncredigo "github.com/go-redsync/redsync/v4/redis/redigo"
	syncrueidis "github.com/go-redsync/redsync/v4/redis/rueidis"
	"github.com/gomodule/redigo/redis"
	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidiscompat"
)

const (
	redsyncName = "redsync"
	// poolSize lets 256 goroutines, and the calls that fail-fast leaves behind,
	// each have a connection, which stays open.
	poolSize = 512
)

var (
	redsyncPlain    = onEachDriver("")
	redsyncFailFast = onEachDriver(" fail-fast", redsync.WithFailFast(true))
	// redsyncBatching trades latency for larger writes, with the delay that rueidis suggests.
	redsyncBatching = redsyncOn("rueidis flush delay", rueidisDriver(20*time.Microsecond))

	// On a contended name, fail-fast's stray copies would block the next holder.
	redsyncDefault = redsyncOn("default delay", redigoDriver, redsync.WithTries(math.MaxInt))
	redsyncPolling = redsyncOn("1 ms polling", redigoDriver, redsync.WithTries(math.MaxInt), redsync.WithRetryDelay(time.Millisecond))
	// redsyncWaiting has fail-fast too, which does not wait for a bad link.
	redsyncWaiting = []contender{
		redsyncDefault, redsyncPolling,
		redsyncOn("rueidis", rueidisDriver(0), redsync.WithTries(math.MaxInt)),
		redsyncOn("fail-fast", redigoDriver, redsync.WithTries(math.MaxInt), redsync.WithFailFast(true)),
	}
)

func onEachDriver(suffix string, options ...redsync.Option) []contender {
	return []contender{
		redsyncOn("redigo"+suffix, redigoDriver, options...),
		redsyncOn("go-redis"+suffix, goRedisDriver, options...),
		redsyncOn("rueidis"+suffix, rueidisDriver(0), options...),
	}
}

func redsyncOn(name string, connect driver, options ...redsync.Option) contender {
	options = append([]redsync.Option{redsync.WithExpiry(ttl)}, options...)
	return contender{name: redsyncName + " " + name, open: func(nodes []string) (client, error) {
		var (
			pools  []syncredis.Pool
			opened closers
		)
		for _, node := range nodes {
			pool, closePool, err := connect(node)
			if err != nil {
				return client{}, errors.Join(err, opened.close())
			}
			pools, opened = append(pools, pool), append(opened, closePool)
		}
		locks := redsync.New(pools...)
		return client{func(ctx context.Context, name string) (held, error) {
			mutex := locks.NewMutex(name, options...)
			return redsyncLock{mutex}, mutex.LockContext(ctx)
		}, opened.close}, nil
	}}
}

type redsyncLock struct{ mutex *redsync.Mutex }

func (l redsyncLock) Unlock(ctx context.Context) error {
	if released, err := l.mutex.UnlockContext(ctx); !released {
		return errors.Join(errors.New("redsync: not released"), err)
	}
	return nil
}

// A driver connects redsync to one node.
type driver func(node string) (pool syncredis.Pool, closePool func() error, err error)

func redigoDriver(node string) (syncredis.Pool, func() error, error) {
	pool := &redis.Pool{
		MaxIdle: poolSize, MaxActive: poolSize, Wait: true,
		Dial: func() (redis.Conn, error) { return redis.Dial("tcp", node) },
	}
	return syncredigo.NewPool(pool), pool.Close, nil
}

func goRedisDriver(node string) (syncredis.Pool, func() error, error) {
	c := newGoRedis(node)
	return syncgoredis.NewPool(c), c.Close, nil
}

// newGoRedis speaks RESP2, which spares go-redis a check for pushed messages on each call.
func newGoRedis(node string) *goredis.Client {
	return goredis.NewClient(&goredis.Options{Addr: node, PoolSize: poolSize, Protocol: 2, DisableIdentity: true})
}

func rueidisDriver(flushDelay time.Duration) driver {
	return func(node string) (syncredis.Pool, func() error, error) {
		options := rueidisOptions(node)
		options.DisableCache, options.MaxFlushDelay = true, flushDelay
		c, err := rueidis.NewClient(options)
		if err != nil {
			return nil, nil, err
		}
		return syncrueidis.NewPool(rueidiscompat.NewAdapter(c)), func() error { c.Close(); return nil }, nil
	}
}

// rueidisOptions asks for one connection, which makes the largest batches.
func rueidisOptions(node string) rueidis.ClientOption {
	return rueidis.ClientOption{InitAddress: []string{node}, ForceSingleClient: true, PipelineMultiplex: -1}
}
