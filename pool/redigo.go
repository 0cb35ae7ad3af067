package pool

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/transport"
)

// maxStuckDials is more than one, so that a single dial that never ends does not cost the node.
const maxStuckDials = 2

var (
	errManaged = fmt.Errorf("%w: FromRedigo cannot follow a cluster's or Sentinels' choice of master; give this URL to pool.Open", transport.ErrUnusable)
	errWrapped = fmt.Errorf("%w: the redigo pool dials a wrapped connection whose read timeout cannot be lifted; "+
		"return what redis.Dial does, or implement redis.ConnWithTimeout", transport.ErrUnusable)
	errBorrowed = fmt.Errorf("%w: the redigo pool borrows its connections from another; give that one to FromRedigo", transport.ErrUnusable)
	errStuck    = errors.New("earlier dials of the redigo pool still await an answer; give it a DialContext that heeds its context, or a read timeout")
)

// FromRedigo returns a pool that opens its connections with the Dial or
// DialContext of your own redigo pool. It borrows none of that pool's
// connections, and never closes it. The address names the node in errors; give
// every client the same one. FromRedigo returns nil, which redlock.New refuses,
// if the address is not valid for [Open] or the pool cannot dial.
//
// The node has no vote, and errors say why, if the address is of a cluster or of
// Sentinels, or a connection is borrowed from another pool or is no [redis.ConnWithTimeout].
func FromRedigo(address string, source *redis.Pool) *Pool {
	target, err := parseAddress(address)
	if err != nil || source == nil || source.Dial == nil && source.DialContext == nil {
		return nil
	}
	dial := (&redigoDialer{source: source}).dial
	if target.cluster || target.masterName != "" {
		dial = func(context.Context, string) (redis.Conn, error) { return nil, errManaged }
	}
	return (*Pool)(transport.Fixed(target.name(), target.addresses[0], dial))
}

type redigoDialer struct {
	source *redis.Pool
	// stuck counts the dials that were given up on and have not returned. Each holds a socket.
	stuck  atomic.Int32
	vetted atomic.Bool
}

// dial lets the caller leave, whether or not the user's function heeds a context.
func (d *redigoDialer) dial(ctx context.Context, _ string) (redis.Conn, error) {
	if d.stuck.Load() >= maxStuckDials {
		return nil, errStuck
	}
	var (
		conn redis.Conn
		err  error
	)
	done, left := make(chan struct{}), make(chan struct{})
	go func() {
		conn, err = d.dialVetted(ctx)
		select {
		case done <- struct{}{}:
		case <-left:
			if err == nil {
				_ = conn.Close()
			}
			d.stuck.Add(-1)
		}
	}()
	select {
	case <-done:
		return conn, err
	case <-ctx.Done():
		d.stuck.Add(1)
		close(left)
		return nil, context.Cause(ctx)
	}
}

// dialVetted spends the first connection on learning what Close does. A borrowed
// one goes back to its pool, which would leave our reader waiting for ever.
// Only its error tells it apart through a wrapper.
func (d *redigoDialer) dialVetted(ctx context.Context) (redis.Conn, error) {
	conn, err := d.dialSource(ctx)
	if err != nil || d.vetted.Load() {
		return conn, err
	}
	_ = conn.Close()
	if err := conn.Err(); err != nil && err.Error() == "redigo: connection closed" {
		return nil, errBorrowed
	}
	if _, err := redis.ReceiveWithTimeout(conn, 0); err != nil && strings.Contains(err.Error(), "ConnWithTimeout") {
		return nil, errWrapped
	}
	if d.vetted.Store(true); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return d.dialSource(ctx)
}

func (d *redigoDialer) dialSource(ctx context.Context) (conn redis.Conn, err error) {
	if d.source.DialContext != nil {
		conn, err = d.source.DialContext(ctx)
	} else {
		conn, err = d.source.Dial()
	}
	if err == nil && conn.Err() != nil { // That is how another pool's Get fails.
		err = conn.Err()
		_ = conn.Close()
	}
	return conn, withoutURL(withoutArguments(err))
}

// withoutURL hides an error that may quote a URL, as those of [redis.DialURL] do.
func withoutURL(err error) error {
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network
	}
	if _, parsing := errors.AsType[*url.Error](err); parsing || err != nil && (strings.Contains(err.Error(), "@") || strings.Contains(err.Error(), "://")) {
		return errors.New("the redigo pool failed to dial, with an error that quotes its URL; is that well formed?")
	}
	return err
}
