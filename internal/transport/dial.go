package transport

import (
	"context"
	"fmt"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/timing"
)

// Dial opens a connection of the caller's own, with no check.
func (l *Link) Dial(ctx context.Context) (*Conn, error) {
	raw, at, err := l.dialRaw(ctx)
	if err != nil {
		return nil, err
	}
	conn := newConn(raw, at.address, l)
	if l.endpoint.manager != "" {
		conn.ConfirmedUntil, conn.Contested = new(at.asOf.Add(ConfirmationLife)), at.contested
	}
	return conn, nil
}

func (l *Link) dialRaw(ctx context.Context) (raw redis.Conn, at location, err error) {
	ctx, cancel := timing.WithTimeout(ctx, l.clock, timeout, errSilent)
	defer cancel()
	manager := l.endpoint.manager
	if at, err = l.locator.master(ctx); err != nil {
		return nil, at, fmt.Errorf("%s: %w", manager, err)
	}
	switch raw, err = l.endpoint.dial(ctx, at.address); {
	case err == nil:
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case manager != "":
		err = fmt.Errorf("%s: cannot reach the master: %w", manager, err)
	case refusedAt(at.address, err):
		err = notRunning{err}
	}
	return raw, at, err
}

// confirm asks again where a managed master is, and fails if it has moved. Without
// an answer, the last confirmation just lapses.
func (l *Link) confirm(ctx context.Context, conn *Conn) error {
	if l.endpoint.manager == "" {
		return nil
	}
	at, err := l.locator.master(ctx)
	if conn.Unconfirmed = err; err != nil {
		return nil
	}
	if at.address != conn.address {
		return fmt.Errorf("%s: the master moved to %s", l.endpoint.manager, at.address)
	}
	conn.ConfirmedUntil, conn.Contested = new(at.asOf.Add(ConfirmationLife)), at.contested
	return nil
}

// logInAgain keeps a connection alive past the expiry of the token that it logged in
// with. A failure is left to the next time: the connection stays logged in as it was.
func (l *Link) logInAgain(ctx context.Context, conn *Conn) {
	ctx, cancel := timing.WithTimeout(ctx, l.clock, loginInterval, errSilent)
	defer cancel()
	if command, err := l.endpoint.login(ctx); err == nil && command != nil {
		conn.Do(ctx, command)
	}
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
