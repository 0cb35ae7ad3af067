package embedded

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// A conn is a client's end of a connection, and what the node knows of that
// client. The node's mutex guards it.
type conn struct {
	node          *Node
	session       *session
	channels      []string
	ignoresFreeze bool

	input  []byte // the start of a command
	output bytes.Buffer
	// readable is a Cond, since synctest counts a wait on one as durable.
	readable       sync.Cond
	readDeadline   time.Time
	hungUp, closed bool
}

func newConn(n *Node) *conn {
	return &conn{node: n, session: n.store.newSession(), readable: sync.Cond{L: &n.mu}}
}

func (c *conn) Write(p []byte) (int, error) {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	switch {
	case c.closed:
		return 0, net.ErrClosed
	case c.hungUp:
		return 0, &net.OpError{Op: "write", Err: syscall.EPIPE}
	}
	c.input = append(c.input, p...)
	for unread := c.input; ; {
		args, rest, err := parseCommand(unread)
		switch {
		case errors.Is(err, errIncomplete):
			if len(unread) < len(c.input) {
				c.input = append(c.input[:0], unread...)
			}
			return len(p), nil
		case err != nil:
			c.deliver(errorReply(err.Error()))
			c.hangUp()
			return len(p), nil
		case len(args) > 0:
			c.node.accept(request{from: c, args: args})
		}
		unread = rest
	}
}

func (c *conn) Read(p []byte) (int, error) {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	for {
		switch {
		case c.closed:
			return 0, net.ErrClosed
		case !c.readDeadline.IsZero() && time.Until(c.readDeadline) <= 0:
			return 0, os.ErrDeadlineExceeded
		case c.output.Len() > 0:
			return c.output.Read(p)
		case c.hungUp:
			return 0, io.EOF
		}
		c.await()
	}
}

func (c *conn) await() {
	if !c.readDeadline.IsZero() {
		defer time.AfterFunc(time.Until(c.readDeadline), func() {
			c.node.mu.Lock()
			defer c.node.mu.Unlock()
			c.readable.Broadcast()
		}).Stop()
	}
	c.readable.Wait()
}

func (c *conn) Close() error {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	c.closed = true
	c.hangUp()
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	c.readDeadline = t
	c.readable.Broadcast()
	return nil
}

func (c *conn) SetDeadline(t time.Time) error { return c.SetReadDeadline(t) }

// SetWriteDeadline has nothing to do: a write never waits.
func (*conn) SetWriteDeadline(time.Time) error { return nil }

func (*conn) LocalAddr() net.Addr  { return address("embedded") }
func (*conn) RemoteAddr() net.Addr { return address("embedded") }

type address string

func (address) Network() string  { return "memory" }
func (a address) String() string { return string(a) }

func (c *conn) deliver(r reply) {
	if !c.hungUp {
		c.output.WriteString(string(r))
		c.readable.Broadcast()
	}
}

// hangUp ends the node's side. As with a socket, the client can still read what was sent.
func (c *conn) hangUp() {
	c.hungUp = true
	c.node.conns = slices.DeleteFunc(c.node.conns, func(other *conn) bool { return other == c })
	c.readable.Broadcast()
}
