package pool

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/transport"
)

// FromRedigo returns a pool that opens its connections with the Dial or
// DialContext of your own redigo pool. It borrows none of that pool's
// connections, and never closes it. The address names the node in errors; give
// every client the same one. FromRedigo returns nil, which redlock.New refuses,
// if the address is not valid for [Open] or the pool cannot dial.
func FromRedigo(address string, source *redis.Pool) *Pool {
	target, err := parseAddress(address)
	if err != nil || source == nil || source.Dial == nil && source.DialContext == nil {
		return nil
	}
	return (*Pool)(transport.Fixed(target.name(), target.addresses[0], func(ctx context.Context, _ string) (redis.Conn, error) {
		var (
			conn redis.Conn
			err  error
		)
		if source.DialContext != nil {
			conn, err = source.DialContext(ctx)
		} else {
			conn, err = abandonable(ctx, source.Dial)
		}
		return conn, withoutURL(withoutArguments(err))
	}))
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

// abandonable lets the caller leave a dial that takes no context.
func abandonable(ctx context.Context, dial func() (redis.Conn, error)) (redis.Conn, error) {
	var (
		conn redis.Conn
		err  error
	)
	done := make(chan struct{})
	go func() {
		conn, err = dial()
		select {
		case done <- struct{}{}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case <-done:
		return conn, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
