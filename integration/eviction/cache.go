package eviction

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/integration/servers"
)

const (
	// writeRate is how many new keys the cache gets each second. Each evicts about one.
	writeRate = 4000
	batchSize = 100
)

// A cache is a server at maxmemory, and the connection that churns it.
type cache struct {
	*servers.Server
	conn    redis.Conn
	value   []byte
	written int
}

// startCache returns a cache that has begun to evict.
func startCache(policy string) (*cache, error) {
	server, err := servers.Start(servers.WithArgs("--maxmemory", "6mb", "--maxmemory-policy", policy, "--notify-keyspace-events", "Ke"))
	if err != nil {
		return nil, err
	}
	c := &cache{Server: server, value: make([]byte, valueSize(policy))}
	if c.conn, err = server.Dial(); err != nil {
		return nil, errors.Join(err, server.Close())
	}
	for evicted := 0; evicted == 0 && err == nil; {
		if err = c.write(); err == nil {
			evicted, err = c.evictions()
		}
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// valueSize sets how fast the cache turns over: twice a second, so that even LRU
// reaches a held lock. Two policies get a slower one. They would evict the table
// too often for the node to vote, which is safe but shows nothing.
func valueSize(policy string) int {
	switch policy {
	case "allkeys-lru":
		return 800
	case "allkeys-random":
		return 8
	}
	return 2000
}

func (c *cache) close() error { return errors.Join(c.conn.Close(), c.Close()) }

func (c *cache) write() (err error) {
	for range batchSize {
		c.written++
		err = errors.Join(err, c.conn.Send("SET", "cached/"+strconv.Itoa(c.written), c.value, "EX", 3600))
	}
	_, flushed := c.conn.Do("")
	return errors.Join(err, flushed)
}

func (c *cache) evictions() (int, error) {
	stats, err := c.Info("stats")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(stats["evicted_keys"])
}

// churn writes until ctx ends, and notes the evictions and the table's size.
func (c *cache) churn(ctx context.Context, result *Result) error {
	before, err := c.evictions()
	if err != nil {
		return err
	}
	began := time.Now()
	for due := began; ctx.Err() == nil; time.Sleep(time.Until(due)) {
		due = due.Add(time.Second * batchSize / writeRate)
		if err := c.write(); err != nil {
			return err
		}
		if c.written%writeRate == 0 { // Not more often, since a look counts as use.
			size, err := redis.Int(c.conn.Do("HLEN", prefix+"~redlock:table"))
			if err != nil {
				return err
			}
			result.TablePeak = max(result.TablePeak, size)
		}
	}
	after, err := c.evictions()
	result.EvictionRate = float64(after-before) / time.Since(began).Seconds()
	return err
}

// watch counts the evictions of contended locks' keys until ctx ends.
func (c *cache) watch(ctx context.Context, result *Result) error {
	conn, err := c.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	events := redis.PubSubConn{Conn: conn}
	if err := events.PSubscribe("__keyspace@0__:" + prefix + "*/[0-9]"); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	for {
		switch event := events.Receive().(type) {
		case redis.Message:
			result.LocksEvicted++
		case error:
			if ctx.Err() != nil {
				return nil
			}
			return event
		}
	}
}
