package pool

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/transport"
)

func (t settings) tlsForSentinels(target target) *tls.Config {
	if t.sentinelTLS == nil && !target.plainSentinels {
		return t.tls
	}
	return t.sentinelTLS
}

func (t settings) dialer(network string, login login, config *tls.Config) transport.Dialer {
	if config == nil && login.tls {
		config = new(tls.Config)
	}
	return func(ctx context.Context, address string) (redis.Conn, error) {
		raw, err := t.dial(ctx, network, address)
		if err == nil && config != nil {
			// redigo's own TLS handshake ignores the context.
			raw, err = secure(ctx, raw, address, config)
		}
		if err != nil {
			return nil, err
		}
		conn := transport.NewWire(raw)
		if err := login.perform(ctx, conn); err != nil {
			_ = conn.Close()
			return nil, withoutArguments(err)
		}
		return conn, nil
	}
}

func (l login) perform(ctx context.Context, conn transport.Wire) (err error) {
	switch {
	case l.user != "":
		err = conn.ExpectOK(ctx, "AUTH", l.user, l.password)
	case l.password != "":
		err = conn.ExpectOK(ctx, "AUTH", l.password)
	}
	if err == nil && l.db != 0 {
		err = conn.ExpectOK(ctx, "SELECT", l.db)
	}
	return err
}

func secure(ctx context.Context, conn net.Conn, address string, config *tls.Config) (net.Conn, error) {
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	client := tls.Client(conn, config)
	if err := client.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return client, nil
}

// withoutArguments cuts the echo from "unknown command": a server with AUTH
// renamed repeats the password there.
func withoutArguments(err error) error {
	if reply, ok := errors.AsType[redis.Error](err); ok {
		message, _, _ := strings.Cut(string(reply), ", with args")
		return redis.Error(message)
	}
	return err
}
