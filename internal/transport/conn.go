package transport

import (
	"context"
	"errors"
	"math"
	"sync"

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
	// ConfirmedUntil is when the Sentinels' word that this server is the master
	// lapses. It is nil for a fixed address. Only [Hooks.Check] may read it.
	ConfirmedUntil *clock.Instant

	raw     redis.Conn
	address string
	link    *Link
	work    chan struct{} // hands the turn to write to the writer goroutine
	broken  chan struct{}
	workers sync.WaitGroup

	mu          sync.Mutex
	err         error
	incarnation Incarnation
	queued      []call // not yet written
	written     []call // not yet taken up by the reader
	unanswered  int
	writing     bool // someone has the turn to write
	busy        bool // the last write carried several commands
	loaded      map[*Script]bool

	// Whoever has the turn to write owns these.
	batch []call
	args  []any

	// The reader owns these.
	reading []call
	next    int
}

// A call is a request in the pipeline.
type call struct {
	Request
	// span is the number of calls, from this one on, that make one Redis command.
	span int32
	// withSource is set where the server may not have the script yet.
	withSource bool
}

func newConn(raw redis.Conn, address string, link *Link) *Conn {
	c := &Conn{
		raw: raw, address: address, link: link, loaded: map[*Script]bool{},
		work: make(chan struct{}, 1), broken: make(chan struct{}),
	}
	c.workers.Go(func() { c.fail(c.readReplies()) })
	c.workers.Go(c.writeBatches)
	return c
}

// SetIncarnation says which data the replies come from, from now on.
func (c *Conn) SetIncarnation(incarnation Incarnation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.incarnation = incarnation
}

// Do runs one command, however many others are waiting, and waits for its reply.
func (c *Conn) Do(ctx context.Context, command *Command) Reply {
	reply := roundTrip(ctx, command, func(request Request) error {
		write, err := c.queue(request, math.MaxInt)
		write.Later()
		return err
	}, c.broken)
	if errors.Is(reply.Err, errClosed) {
		reply.Err = c.cause()
	}
	return reply
}

// roundTrip sends a command, once more if it is interrupted, and waits for its reply.
func roundTrip(ctx context.Context, command *Command, send func(Request) error, broken <-chan struct{}) Reply {
	replies := make(replyChannel, 1)
	for repeat := false; ; repeat = true {
		if err := send(Request{Command: command, To: replies, Repeat: repeat}); err != nil {
			return Reply{Err: err}
		}
		select {
		case reply := <-replies:
			if repeat || !errors.Is(reply.Err, ErrInterrupted) {
				return reply
			}
		case <-broken:
			return Reply{Err: errClosed}
		case <-ctx.Done():
			return Reply{Err: context.Cause(ctx)}
		}
	}
}

type replyChannel chan Reply

func (c replyChannel) Receive(reply Reply) { c <- reply }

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
	for _, calls := range [...][]call{c.reading[c.next:], c.written, c.queued} {
		for _, call := range calls {
			requests = append(requests, call.Request)
		}
	}
	return requests
}
