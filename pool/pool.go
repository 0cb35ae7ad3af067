// Package pool says how to reach one Redis master.
//
// Programs need it only for a node that takes more than a URL: a TLS configuration,
// a dialer, or an existing redigo pool. Pass the result to redlock.New.
package pool

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"github.com/goredlock/go-redlock/internal/transport"
)

// A Pool says how to reach one Redis master. It is immutable, holds no
// connection itself, and may serve several clients.
type Pool transport.Endpoint

// An Option changes how [Open] connects.
type Option func(*settings)

type settings struct {
	tls, sentinelTLS *tls.Config
	dial             func(ctx context.Context, network, address string) (net.Conn, error)
}

// WithTLS connects with TLS and this configuration, whatever the URL's scheme.
// It serves for a node's Sentinels too, unless the URL says sentinel_tls=false.
func WithTLS(config *tls.Config) Option {
	return func(t *settings) { t.tls = config }
}

// WithSentinelTLS gives a node's Sentinels a TLS configuration of their own.
func WithSentinelTLS(config *tls.Config) Option {
	return func(t *settings) { t.sentinelTLS = config }
}

// WithDialer opens the network connections, in place of a [net.Dialer].
func WithDialer(dial func(ctx context.Context, network, address string) (net.Conn, error)) Option {
	return func(t *settings) { t.dial = dial }
}

// Open returns the pool for an address, and does no I/O. The forms are:
//
//	host[:port]
//	redis://[[user]:password@]host[:port][/db]
//	unix://[[user]:password@]/path[?db=N]
//	redis+sentinel://[[user]:password@]host[:port][/db]?master_name=NAME&addr=host:port
//
// The scheme rediss (or rediss+sentinel) adds TLS and verifies certificates;
// valkey and valkeys mean the same as redis and rediss. A Sentinel URL may repeat
// addr, and also takes sentinel_username, sentinel_password and sentinel_tls.
//
// Errors never quote the address, since any part of a malformed one may be a password.
func Open(address string, options ...Option) (*Pool, error) {
	target, err := parseAddress(address)
	if err != nil {
		return nil, err
	}
	t := settings{dial: new(net.Dialer).DialContext}
	for _, option := range options {
		if option != nil {
			option(&t)
		}
	}
	if t.dial == nil {
		return nil, errors.New("WithDialer was given no function")
	}
	dialMaster := t.dialer(target.network, target.master, t.tls)
	if target.cluster {
		return (*Pool)(transport.ViaCluster(target.name(), target.addresses, dialMaster)), nil
	}
	if target.masterName == "" {
		return (*Pool)(transport.Fixed(target.name(), target.addresses[0], dialMaster)), nil
	}
	dialSentinel := t.dialer("tcp", target.sentinel, t.tlsForSentinels(target))
	return (*Pool)(transport.ViaSentinels(target.name(), target.masterName, target.addresses, dialSentinel, dialMaster)), nil
}

// String returns the node's address, without credentials.
func (p *Pool) String() string { return (*transport.Endpoint)(p).String() }
