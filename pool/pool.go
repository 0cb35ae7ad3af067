// Package pool says how to reach one Redis master.
//
// Programs need it only for a node that takes more than a URL: a TLS configuration,
// a dialer, credentials that rotate, or an existing redigo pool.
// Pass the result to redlock.New.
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
	credentials      func(context.Context) (user, password string, err error)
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

// WithCredentials logs in to the master, or to a cluster's servers, with what this
// function returns, in place of the URL's password. An empty user means the URL's,
// as in redis://app@host.
//
// It is called at each dial, and about once a minute to log an open connection in
// anew, so it should cache a token and replace it two minutes or more before it
// lapses. It must be safe for concurrent use, and return when ctx ends.
func WithCredentials(credentials func(ctx context.Context) (user, password string, err error)) Option {
	return func(t *settings) { t.credentials = credentials }
}

// Open returns the pool for an address, and does no I/O. The forms are:
//
//	host[:port]
//	redis://[[user]:password@]host[:port][/db]
//	unix://[[user]:password@]/path[?db=N]
//	redis+cluster://[[user]:password@]host[:port][?addr=host:port]
//	redis+sentinel://[[user]:password@]host[:port][/db]?master_name=NAME&addr=host:port
//
// The scheme rediss adds TLS, and verifies certificates unless skip_verify=true;
// valkey and valkeys mean the same as redis and rediss. A URL may repeat addr, and
// one for Sentinels also takes sentinel_username, sentinel_password and sentinel_tls.
// go-redis's URLs, Azure's connection strings and redis-cli's flags are read too.
//
// Errors quote at most a parameter's name, since any other part of a malformed address may be a password.
func Open(address string, options ...Option) (*Pool, error) {
	t := settings{dial: new(net.Dialer).DialContext}
	for _, option := range options {
		if option != nil {
			option(&t)
		}
	}
	if t.dial == nil {
		return nil, errors.New("WithDialer was given no function")
	}
	target, err := parseFor(address, t.credentials != nil)
	if err != nil {
		return nil, err
	}
	if t, err = t.withTLSOf(target); err != nil {
		return nil, err
	}
	endpoint := t.endpoint(target)
	if t.credentials != nil {
		endpoint = endpoint.WithLogin(t.logins(target.master).command)
	}
	return (*Pool)(endpoint), nil
}

func (t settings) endpoint(target target) *transport.Endpoint {
	logins := t.logins(target.master)
	dialMaster := t.dialer(target.network, logins, t.tls)
	switch {
	case target.cluster:
		return transport.ViaCluster(target.name(), target.addresses, t.clusterDialer(target.addresses[0], logins))
	case target.masterName == "":
		return transport.Fixed(target.name(), target.addresses[0], dialMaster)
	}
	dialSentinel := t.dialer("tcp", target.sentinel.always, t.sentinelTLS)
	return transport.ViaSentinels(target.name(), target.masterName, target.addresses, dialSentinel, dialMaster)
}

// String returns the node's address, without credentials.
func (p *Pool) String() string { return (*transport.Endpoint)(p).String() }
