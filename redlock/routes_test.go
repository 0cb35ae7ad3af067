package redlock_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

var errNoRoute = errors.New("no route to the host")

// A route is one client's path to one server. Cutting it harms no other client.
type route struct {
	server dialer

	mu    sync.Mutex
	isCut bool
	open  []net.Conn
}

func (p *route) dial(ctx context.Context, network, address string) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isCut {
		return nil, errNoRoute
	}
	conn, err := p.server(ctx, network, address)
	if err != nil {
		return nil, err
	}
	p.open = append(p.open, conn)
	return conn, nil
}

func (p *route) cut() {
	defer synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.open {
		_ = conn.Close()
	}
	p.isCut, p.open = true, nil
}

func (p *route) mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = false
}

// routes are one client's, by node.
type routes []*route

func (rs routes) cut(nodes ...int) {
	for _, node := range nodes {
		rs[node].cut()
	}
}

func (rs routes) mend(nodes ...int) {
	for _, node := range nodes {
		rs[node].mend()
	}
}

// routedClient is client with a route of its own to each node.
func (r *rig) routedClient(options ...redlock.Option) (*redlock.Client, routes) {
	r.Helper()
	var (
		paths routes
		pools []*pool.Pool
	)
	for i, node := range r.nodes {
		path := &route{server: node.Dial}
		paths, pools = append(paths, path), append(pools, r.pool(fmt.Sprint("node", i), path.dial))
	}
	return r.clientOf(pools, options...), paths
}

func (r *rig) pool(address string, dial dialer) *pool.Pool {
	r.Helper()
	p, err := pool.Open(address, pool.WithDialer(dial))
	require.NoError(r, err)
	return p
}

// clientOf is client with other pools than the rig's.
func (r *rig) clientOf(pools []*pool.Pool, options ...redlock.Option) *redlock.Client {
	r.Helper()
	client, err := redlock.New(pools, options...)
	require.NoError(r, err)
	r.Cleanup(func() { require.NoError(r, client.Close()) })
	r.awaitFirstUse(client)
	return client
}
