package main

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// ttl is every contender's.
const ttl = redlock.DefaultTTL

// A contender is a lock library in one configuration.
type contender struct {
	name string
	open func(nodes []string) (client, error)
	// openVia, unless it is nil, reaches each node by way of a proxy and keeps the node's own name.
	openVia func(nodes, proxies []string) (client, error)
}

// through returns the contender that reaches its nodes by way of these proxies.
func (c contender) through(proxies []string) contender {
	return contender{name: c.name, open: func(nodes []string) (client, error) {
		if c.openVia != nil {
			return c.openVia(nodes, proxies)
		}
		return c.open(proxies)
	}}
}

type client struct {
	lock  func(ctx context.Context, name string) (held, error)
	close func() error
}

type held interface {
	Unlock(context.Context) error
}

// cycle is the step that locks and unlocks a new name. Its latency is the lock's.
func (c client) cycle(ctx context.Context, _ int) (time.Duration, error) {
	name, start := freshName(), time.Now()
	lock, err := c.lock(ctx, name)
	if err != nil {
		return 0, err
	}
	return time.Since(start), lock.Unlock(ctx)
}

// wholeCycle is cycle with the unlock in its latency.
func (c client) wholeCycle(ctx context.Context, worker int) (time.Duration, error) {
	return timed(func() error { return errorOf(c.cycle(ctx, worker)) })
}

// A use is something to do with our client, up to the unlock.
type use func(ctx context.Context, c *redlock.Client, name string) (held, error)

var (
	sequential = ours("go-redlock sequential", lockMutex)
	parallel   = ours("go-redlock parallel", lockMutex, redlock.WithFanout(redlock.Parallel))
)

func ours(name string, lock use, options ...redlock.Option) contender {
	open := func(nodes []string) (client, error) {
		c, err := redlock.Open(nodes, options...)
		return lock.on(c), err
	}
	// With the proxies' addresses, each client would have a node list of its own.
	openVia := func(nodes, proxies []string) (_ client, err error) {
		pools := make([]*pool.Pool, len(nodes))
		for i, node := range nodes {
			pools[i], err = pool.Open(node, pool.WithDialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, network, proxies[i])
			}))
			if err != nil {
				return client{}, err
			}
		}
		c, err := redlock.New(pools, options...)
		return lock.on(c), err
	}
	return contender{name: name, open: open, openVia: openVia}
}

func (u use) on(c *redlock.Client) client {
	return client{func(ctx context.Context, name string) (held, error) { return u(ctx, c, name) }, c.Close}
}

func lockMutex(ctx context.Context, c *redlock.Client, name string) (held, error) {
	return c.Mutex(name).Lock(ctx)
}

// unlockFunc is a lock that this function releases.
type unlockFunc func()

func (f unlockFunc) Unlock(context.Context) error {
	f()
	return nil
}

// closers closes all the connections of a client.
type closers []func() error

func (cs closers) close() (err error) {
	for _, closeOne := range cs {
		err = errors.Join(err, closeOne())
	}
	return err
}
