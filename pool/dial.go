package pool

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/transport"
)

// withTLSOf adds what the address says of TLS. A configuration stays nil for no TLS.
func (t settings) withTLSOf(target target) (settings, error) {
	if t.sentinelTLS == nil && !target.plainSentinels {
		t.sentinelTLS = t.tls
	}
	for config, wanted := range map[**tls.Config]bool{&t.tls: target.master.tls, &t.sentinelTLS: target.sentinel.tls} {
		if *config == nil && wanted {
			*config = new(tls.Config)
		}
		if *config == nil || !target.skipVerify {
			continue
		}
		if (*config).RootCAs != nil {
			return t, errors.New("the address skips the check of certificates, yet authorities are given; remove the one or the other")
		}
		*config = (*config).Clone()
		(*config).InsecureSkipVerify = true //nolint:gosec // The address asks for it.
	}
	if target.skipVerify && t.tls == nil && t.sentinelTLS == nil {
		return t, errors.New("skip_verify needs TLS; write rediss://, or remove it")
	}
	return t, nil
}

// clusterDialer also accepts a certificate for the URL's host, since hosted clusters
// announce their servers by IP address and have a certificate only for their name.
func (t settings) clusterDialer(seed string, logins loginSource) transport.Dialer {
	dial := t.dialer("tcp", logins, t.tls)
	if t.tls == nil || t.tls.ServerName != "" {
		return dial
	}
	config := t.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(seed)
	dialAsSeed := t.dialer("tcp", logins, config)
	return func(ctx context.Context, address string) (redis.Conn, error) {
		conn, err := dial(ctx, address)
		if _, otherName := errors.AsType[x509.HostnameError](err); otherName && address != seed {
			return dialAsSeed(ctx, address)
		}
		return conn, err
	}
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
