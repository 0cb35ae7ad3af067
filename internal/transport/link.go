package transport

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
)

const (
	// timeout is how long a dial or a check may take.
	timeout = 3 * time.Second
	// loginInterval is less than the longest time between checks, a minute.
	loginInterval                = 50 * time.Second
	minBackoff, maxBackoff       = 5 * time.Millisecond, 500 * time.Millisecond
	minRetryPause, maxRetryPause = 50 * time.Millisecond, time.Second
)

// Hooks are what a link needs of its owner. The functions are called one at a time, on the link's own goroutine.
type Hooks struct {
	// SharedKey, unless it is nil, is given to every script after its calls' keys.
	SharedKey any
	// Prefix starts every key.
	Prefix string
	// Check vets a new connection before anything else is sent on it, and again
	// after each [Link.Recheck]. An error drops the connection.
	Check func(context.Context, *Conn) error
	// Changed is told that a connection is ready (nil), or why there is none.
	Changed func(error)
}

// A Link is one node. It runs commands in the order in which they were sent, and
// repeats none without saying so; a repeat may follow later commands.
// It keeps one shared connection, and reconnects.
type Link struct {
	endpoint   *Endpoint
	locator    locator
	clock      clock.Clock
	hooks      Hooks
	recheck    chan struct{}
	ready      atomic.Pointer[Conn] // stored under mu
	everReady  atomic.Bool
	unfinished atomic.Int64 // durable commands

	mu     sync.Mutex
	down   error     // why the last dial failed; nil while one is worth waiting for
	parked []Request // wait for a connection
	// refused are durable requests that wait for the retry timer.
	refused    []Request
	retryTimer clock.Timer
	retryPause time.Duration
	lastRetry  clock.Instant
}

// NewLink returns a link to the endpoint, which does nothing until [Link.Run].
func NewLink(endpoint *Endpoint, c clock.Clock, hooks Hooks) *Link {
	return &Link{endpoint: endpoint, locator: endpoint.newLocator(c), clock: c, hooks: hooks, recheck: make(chan struct{}, 1)}
}

// Run keeps the link connected until ctx ends.
func (l *Link) Run(ctx context.Context) {
	defer l.locator.close()
	for backoff := time.Duration(0); ; backoff = min(max(2*backoff, minBackoff), maxBackoff) {
		began := l.clock.Now()
		wasReady, err := l.serve(ctx)
		if !wasReady {
			l.setDown(err)
		} else if l.clock.Now().Sub(began) > maxBackoff {
			backoff = 0
		}
		if ctx.Err() == nil {
			l.hooks.Changed(err)
		}
		if timing.Sleep(ctx, l.clock, backoff, nil) != nil {
			l.setDown(errClosed)
			if l.retryTimer != nil { // Only a connection's reader sets it, and none is left.
				l.retryTimer.Stop()
			}
			return
		}
	}
}

// Send queues a request, and does no I/O. If it returns an error there will be
// no reply, though a durable command is still sent once the node is back.
func (l *Link) Send(request Request) error {
	write, err := l.Queue(request)
	write.Later()
	return err
}

// Queue is [Link.Send] for a caller that can write the request itself, once it holds no mutex.
func (l *Link) Queue(request Request) (Write, error) {
	if request.Command.Durable {
		l.unfinished.Add(1)
	}
	return l.queue(request)
}

func (l *Link) queue(request Request) (Write, error) {
	limit := request.Command.backlogLimit()
	if conn := l.ready.Load(); conn != nil {
		if write, err := conn.queue(request, limit); err == nil {
			return write, nil
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if conn := l.ready.Load(); conn != nil {
		if write, err := conn.queue(request, limit); !errors.Is(err, errClosed) {
			return write, err
		}
	}
	switch {
	case l.down == nil && len(l.parked) >= limit:
		return Write{}, errBacklog
	case l.down == nil:
		l.parked = append(l.parked, request)
	case request.Command.Durable:
		l.parked = append(l.parked, request.withoutReceiver())
	}
	return Write{}, l.down
}

// Err returns why the last attempt to connect failed, or nil if it did not.
func (l *Link) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.down
}

// Recheck asks for a check now.
func (l *Link) Recheck() {
	select {
	case l.recheck <- struct{}{}:
	default:
	}
}

// Reconnect drops the shared connection, for this cause.
func (l *Link) Reconnect(cause error) {
	if conn := l.ready.Load(); conn != nil {
		conn.fail(cause)
	}
}

func (l *Link) check(ctx context.Context, conn *Conn) error {
	ctx, cancel := timing.WithTimeout(ctx, l.clock, timeout, errSilent)
	defer cancel()
	return l.hooks.Check(ctx, conn)
}

// serve connects, carries requests until the connection breaks, and returns the cause.
func (l *Link) serve(ctx context.Context) (wasReady bool, err error) {
	conn, err := l.Dial(ctx)
	if err != nil {
		return false, err
	}
	if err := l.check(ctx, conn); err != nil {
		conn.Close()
		return false, err
	}
	l.setReady(conn)
	l.hooks.Changed(nil)
	conn.fail(l.watch(ctx, conn))
	conn.Close()
	cause := conn.cause()

	l.mu.Lock()
	l.ready.Store(nil)
	l.mu.Unlock()
	for _, request := range conn.leftOver() {
		l.interrupt(request, cause)
	}
	return true, cause
}

func (l *Link) watch(ctx context.Context, conn *Conn) error {
	for loggedIn := l.clock.Now(); ; {
		select {
		case <-l.recheck:
		case <-conn.broken:
			return nil
		case <-ctx.Done():
			return errClosed
		}
		if now := l.clock.Now(); l.endpoint.login != nil && now.Reached(loggedIn.Add(loginInterval)) {
			loggedIn = now
			go l.logInAgain(ctx, conn) // Fetching a token may take longer than a check can wait.
		}
		if err := l.confirm(ctx, conn); err != nil {
			return err
		}
		if err := l.check(ctx, conn); err != nil {
			return err
		}
	}
}

func (l *Link) setReady(conn *Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// What a connection that has already broken does not take waits for the next.
	l.parked = slices.DeleteFunc(l.parked, func(request Request) bool { return conn.Send(request) == nil })
	l.everReady.Store(true)
	l.down = nil
	l.ready.Store(conn)
}

// setDown fails the parked requests, and keeps the durable commands among them.
func (l *Link) setDown(cause error) {
	l.mu.Lock()
	failed := l.parked
	l.down, l.parked = cause, nil
	for _, request := range failed {
		if request.Command.Durable {
			l.parked = append(l.parked, request.withoutReceiver())
		}
	}
	l.mu.Unlock()
	for _, request := range failed {
		request.deliver(Reply{Err: cause})
	}
}
