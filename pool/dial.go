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

// config returns nil for a connection without TLS.
func (l login) config(given *tls.Config) *tls.Config {
	if given == nil && l.tls {
		return new(tls.Config)
	}
	return given
}

func (t settings) dialer(network string, logins loginSource, config *tls.Config) transport.Dialer {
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
		if err := logins.perform(ctx, conn); err != nil {
			_ = conn.Close()
			return nil, withoutArguments(err)
		}
		return conn, nil
	}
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
