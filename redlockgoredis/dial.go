package redlockgoredis

import (
	"context"
	"net"
)

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

// to has the dialer see the address as its user wrote it, not as a node's name spells it.
func (d dialer) to(network, address string) dialer {
	return func(ctx context.Context, _, _ string) (net.Conn, error) { return d(ctx, network, address) }
}

// interruptible ends with ctx, which a user's dialer may ignore.
func (d dialer) interruptible(ctx context.Context, network, address string) (net.Conn, error) {
	return await(ctx, func() (net.Conn, error) { return d(ctx, network, address) }, func(late net.Conn) { _ = late.Close() })
}

// await returns what get does, unless ctx ends first. Then a late result goes to discard.
func await[T any](ctx context.Context, get func() (T, error), discard func(T)) (T, error) {
	var (
		result, none T
		err          error
	)
	done := make(chan struct{})
	go func() {
		result, err = get()
		select {
		case done <- struct{}{}:
		case <-ctx.Done():
			if err == nil {
				discard(result)
			}
		}
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}
