// Package redlockgoredis takes locks on the servers that a go-redis v9 client uses.
//
//	locks, err := redlockgoredis.New(rdb)
//
// It borrows the client's addresses, dialer, TLS, database and credentials, and opens
// connections of its own. No command goes through the client, whose silent retries
// would hide a restart from the guard. So its hooks and OnConnect do not run, and
// either may be closed before the other.
package redlockgoredis

import (
	"fmt"
	"reflect"

	"github.com/redis/go-redis/v9"

	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// failoverAddr is all that a fail-over client shows of where it connects.
const failoverAddr = "FailoverClient"

const useFailoverOptions = "give its *redis.FailoverOptions to redlockgoredis.NewFailover or FailoverPool " +
	"(UniversalOptions.Failover returns them)"

// New returns a lock client for the server or the cluster that rdb uses, and waits
// for no I/O. A Sentinel client does not reveal its Sentinels: see [NewFailover].
func New(rdb redis.UniversalClient, options ...redlock.Option) (*redlock.Client, error) {
	p, err := Pool(rdb)
	if err != nil {
		return nil, err
	}
	return redlock.New([]*pool.Pool{p}, options...)
}

// NewFailover is [New] for a master that Sentinels watch.
func NewFailover(failover *redis.FailoverOptions, options ...redlock.Option) (*redlock.Client, error) {
	p, err := FailoverPool(failover)
	if err != nil {
		return nil, err
	}
	return redlock.New([]*pool.Pool{p}, options...)
}

// Pool returns the server or the cluster that rdb uses, as one of the pools for
// [redlock.New]. It has the name that its URL would give it, so clients of both
// kinds share locks. Errors match [redlock.ErrInvalid].
func Pool(rdb redis.UniversalClient) (*pool.Pool, error) {
	if v := reflect.ValueOf(rdb); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, invalidf("the go-redis client is nil")
	}
	// Going by the method lets in a type that embeds a client.
	switch rdb := rdb.(type) {
	case interface{ Options() *redis.Options }:
		return serverPool(rdb.Options())
	case interface{ Options() *redis.ClusterOptions }:
		return clusterPool(rdb.Options())
	case interface{ Options() *redis.RingOptions }:
		return nil, invalidf("a Ring moves a key to another shard when one is down, which would give a lock two holders; " +
			"give redlock.Open the shards' addresses, to lock on a majority of them")
	}
	return nil, invalidf("a %T does not reveal its options; pass the *redis.Client or *redis.ClusterClient inside it", rdb)
}

func serverPool(o *redis.Options) (*pool.Pool, error) {
	if o.Addr == failoverAddr {
		// Its dialer would do, but it takes one Sentinel's word for who is the master.
		return nil, invalidf("a fail-over client does not reveal its Sentinels; " + useFailoverOptions)
	}
	n := node{
		scheme: "redis", addresses: []string{o.Addr}, db: o.DB, dial: o.Dialer, tls: o.TLSConfig,
		login: login{o.Username, o.Password, o.CredentialsProvider, o.CredentialsProviderContext, o.StreamingCredentialsProvider},
	}
	if o.Network == "unix" {
		n.scheme = "unix"
	}
	if n.dial != nil {
		n.dial = n.dial.to(o.Network, o.Addr)
	}
	return n.open()
}

func clusterPool(o *redis.ClusterOptions) (*pool.Pool, error) {
	switch {
	case o.ClusterSlots != nil:
		return nil, invalidf("a cluster client with ClusterSlots does not reveal its servers; if Sentinels watch them, " +
			useFailoverOptions + ", and otherwise give redlock.Open their URLs")
	case o.NewClient != nil && reflect.ValueOf(o.NewClient).Pointer() != reflect.ValueOf(redis.NewClient).Pointer():
		return nil, invalidf("a cluster client's NewClient function may set TLS or a login that its options do not reveal; " +
			"pass a client that has them in its ClusterOptions and no NewClient, which need never connect")
	}
	return node{
		scheme: "redis+cluster", addresses: o.Addrs, dial: o.Dialer, tls: o.TLSConfig,
		login: login{o.Username, o.Password, o.CredentialsProvider, o.CredentialsProviderContext, o.StreamingCredentialsProvider},
	}.open()
}

// FailoverPool is [Pool] for a master that Sentinels watch. As by URL, a majority of
// them must agree on it. Locks go to the master even if the options prefer replicas.
func FailoverPool(o *redis.FailoverOptions) (*pool.Pool, error) {
	if o == nil || o.MasterName == "" {
		return nil, invalidf("the fail-over options have no MasterName")
	}
	return node{
		scheme: "redis+sentinel", addresses: o.SentinelAddrs, db: o.DB, dial: o.Dialer, tls: o.TLSConfig,
		login:      login{o.Username, o.Password, o.CredentialsProvider, o.CredentialsProviderContext, o.StreamingCredentialsProvider},
		masterName: o.MasterName, sentinelLogin: login{user: o.SentinelUsername, password: o.SentinelPassword},
	}.open()
}

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", redlock.ErrInvalid, fmt.Errorf(format, args...))
}
