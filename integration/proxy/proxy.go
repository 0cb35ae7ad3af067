// Package proxy is a TCP proxy on the loopback interface that delays, holds,
// drops and cuts traffic, so that a test can force a race.
//
//	p := proxy.New(t, server.Addr())
//	fired := p.When("SET", proxy.HoldRequests)
//	... // a client of p.Addr() sends SET
//	<-fired
//	... // the server has not seen it
//	p.Heal()
package proxy

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A Proxy forwards connections to one target. While the target is down, it
// accepts connections and closes them. Its methods are safe for concurrent use.
type Proxy struct {
	listener   net.Listener
	goroutines sync.WaitGroup

	mu       sync.Mutex // guards the rest, and each link's lossy flag
	target   string
	hidden   [][]byte
	links    map[*link]struct{}
	latency  time.Duration
	faults   Fault
	healed   chan struct{} // closed, and replaced, by Heal
	triggers []*trigger
	closed   bool
}

// Start returns a proxy for the host:port target.
func Start(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	p := &Proxy{target: target, listener: listener, links: map[*link]struct{}{}, healed: make(chan struct{})}
	p.goroutines.Go(p.accept)
	return p, nil
}

// New is [Start] for the length of a test.
func New(tb testing.TB, target string) *Proxy {
	tb.Helper()
	p, err := Start(target)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, p.Close()) })
	return p
}

// Addr is the proxy's host:port.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// URL is the proxy's redis:// URL.
func (p *Proxy) URL() string { return "redis://" + p.Addr() }

// SetLatency delays later traffic in each direction, so a round trip takes
// twice oneWay. The delays of pipelined requests overlap, as on a long cable.
func (p *Proxy) SetLatency(oneWay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latency = oneWay
}

// Redirect sends new connections to another target, and leaves the open ones
// where they are, as a change of DNS does.
func (p *Proxy) Redirect(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// Switch is [Proxy.Redirect] for the open connections too. Their clients see no break.
func (p *Proxy) Switch(target string) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
	for l := range p.links {
		err = errors.Join(err, l.server.moveTo(target))
	}
	return err
}

// Close cuts every connection and refuses new ones. A second call does nothing.
func (p *Proxy) Close() error {
	p.mu.Lock()
	var err error
	if !p.closed {
		p.closed = true
		p.apply(Cut)
		err = p.listener.Close()
	}
	p.mu.Unlock()
	p.goroutines.Wait()
	return err
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.goroutines.Go(func() { p.serve(client) })
	}
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	target := p.target
	p.mu.Unlock()
	server := new(upstream)
	if server.moveTo(target) != nil {
		return
	}
	defer server.Close()

	l := &link{proxy: p, client: client, server: server, severed: make(chan struct{})}
	if p.register(l) {
		l.run()
		p.unregister(l)
	}
}

func (p *Proxy) register(l *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.links[l] = struct{}{}
	}
	return !p.closed
}

func (p *Proxy) unregister(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.links, l)
}
