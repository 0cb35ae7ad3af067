package transport

import (
	"sync"
	"sync/atomic"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/clock"
)

const (
	// maxBacklog bounds the commands that wait for one node.
	maxBacklog = 1 << 16
	// maxBatchKeys keeps one script from holding up the server.
	maxBatchKeys = 512
)

// A Conn is one pipelined connection that any number of goroutines share.
// Commands run in the order in which they were sent.
type Conn struct {
	// ConfirmedUntil is when the word of the Sentinels or the cluster that this server is
	// the master lapses, or nil for a fixed address. Unconfirmed is why it was not
	// given the last time. Contested says that the master before it may still be given
	// that word too. Only [Hooks.Check] may read them.
	ConfirmedUntil *clock.Instant
	Unconfirmed    error
	Contested      bool

	raw            redis.Conn
	address        string
	link           *Link
	work           chan struct{} // hands the turn to write to the writer goroutine
	broken         chan struct{}
	workers        sync.WaitGroup
	evidenceFailed atomic.Bool

	mu         sync.Mutex
	err        error
	session    *Session
	queued     []call // not yet written
	written    []call // not yet taken up by the reader
	unanswered int
	writing    bool // someone has the turn to write
	busy       bool // the last write carried several commands
	loaded     map[*Script]bool

	// Whoever has the turn to write owns these.
	batch []call
	args  []any

	// The reader owns these.
	reading []call
	next    int
	held    []heldReply
}

// A call is a request in the pipeline.
type call struct {
	Request
	// session is the one that it was written under, and script what runs it there, or nil.
	session *Session
	script  *Script
	// span is the number of calls, from this one on, that make one Redis command.
	span int32
	// withSource is set where the server may not have the script yet.
	withSource bool
}

func newConn(raw redis.Conn, address string, link *Link) *Conn {
	c := &Conn{
		raw: raw, address: address, link: link, session: new(Session), loaded: map[*Script]bool{},
		work: make(chan struct{}, 1), broken: make(chan struct{}),
	}
	c.workers.Go(func() { c.fail(c.readReplies()) })
	c.workers.Go(c.writeBatches)
	return c
}

// Close ends the connection and waits for its goroutines.
func (c *Conn) Close() {
	c.fail(errClosed)
	c.workers.Wait()
}

func (c *Conn) fail(err error) {
	c.mu.Lock()
	first := c.err == nil
	if first {
		c.err = err
		close(c.broken)
	}
	c.mu.Unlock()
	if first {
		_ = c.raw.Close()
	}
}

// cause returns what broke the connection.
func (c *Conn) cause() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// leftOver returns the requests that a closed connection never answered, oldest first.
func (c *Conn) leftOver() []Request {
	var requests []Request
	for _, held := range c.held {
		requests = append(requests, held.Request)
	}
	for _, calls := range [...][]call{c.reading[c.next:], c.written, c.queued} {
		for _, call := range calls {
			requests = append(requests, call.Request)
		}
	}
	return requests
}
