package transport

import (
	"context"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/timing"
)

// Dial opens a connection of the caller's own, with no check.
func (l *Link) Dial(ctx context.Context) (*Conn, error) {
	began := l.clock.Now()
	raw, address, err := l.dialRaw(ctx)
	if err != nil {
		return nil, err
	}
	conn := newConn(raw, address, l)
	if l.endpoint.managed {
		conn.ConfirmedUntil = new(began.Add(ConfirmationLife))
	}
	return conn, nil
}

func (l *Link) dialRaw(ctx context.Context) (raw redis.Conn, address string, err error) {
	ctx, cancel := timing.WithTimeout(ctx, l.clock, timeout, errSilent)
	defer cancel()
	if address, err = l.locator.master(ctx); err != nil {
		return nil, "", err
	}
	raw, err = l.endpoint.dial(ctx, address)
	switch {
	case err == nil:
		return raw, address, nil
	case ctx.Err() != nil:
		return nil, "", context.Cause(ctx)
	case l.endpoint.managed:
		return nil, "", sentinelError("cannot reach the master: %w", err)
	case refusedAt(address, err):
		return nil, "", notRunning{err}
	}
	return nil, "", err
}

// confirm asks again where a managed master is, and fails if it has moved. Without
// an answer, the last confirmation just lapses.
func (l *Link) confirm(ctx context.Context, conn *Conn) error {
	if !l.endpoint.managed {
		return nil
	}
	began := l.clock.Now()
	switch master, err := l.locator.master(ctx); {
	case err == nil && master != conn.address:
		return sentinelError("the master moved to %s", master)
	case err == nil:
		conn.ConfirmedUntil = new(began.Add(ConfirmationLife))
	}
	return nil
}

// Subscribe listens to a channel, on a connection of its own, until that fails
// or ctx ends. It reports the subscription itself as an empty message.
func (l *Link) Subscribe(ctx context.Context, channel string, message func(string)) error {
	raw, _, err := l.dialRaw(ctx)
	if err != nil {
		return err
	}
	defer raw.Close()
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	if err := (redis.PubSubConn{Conn: raw}).Subscribe(channel); err != nil {
		return err
	}
	for {
		fields, err := redis.Values(receive(raw))
		if err != nil {
			return err
		}
		if len(fields) == 3 {
			text, _ := fields[2].([]byte)
			message(string(text))
		}
	}
}
