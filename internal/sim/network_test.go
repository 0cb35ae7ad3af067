package sim

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
)

// A lane is one direction of a route. Its faults apply to what is sent while they last.
type lane struct {
	salt    uint64
	latency time.Duration

	mu                                  sync.Mutex
	extra                               time.Duration
	slowUntil, stalledUntil, lossyUntil time.Time
}

// arrival returns the fate of a packet that is sent now. Its jitter depends on
// the time alone, so the order in which goroutines ask does not matter.
func (l *lane) arrival() (due time.Time, lost bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, delay := time.Now(), l.latency
	if now.Before(l.slowUntil) {
		delay += l.extra
	}
	jitter := time.Duration(rand.NewPCG(l.salt, uint64(now.UnixNano())).Uint64() % uint64(delay))
	return now.Add(l.blockage() + delay + jitter), now.Before(l.lossyUntil)
}

// blockage returns for how long nothing gets through. The lane is locked.
func (l *lane) blockage() time.Duration {
	return max(0, time.Until(l.stalledUntil), time.Until(l.lossyUntil))
}

func (l *lane) blocked() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.blockage() > 0
}

func (l *lane) set(until *time.Time, d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*until = time.Now().Add(d)
}

// stall holds packets back until d has passed.
func (l *lane) stall(d time.Duration) { l.set(&l.stalledUntil, d) }

// lose drops packets until d has passed.
func (l *lane) lose(d time.Duration) { l.set(&l.lossyUntil, d) }

func (l *lane) slow(extra, d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.extra, l.slowUntil = extra, time.Now().Add(d)
}

// heal lets new packets through. Those that are stalled stay so.
func (l *lane) heal() {
	l.stall(0)
	l.lose(0)
	l.slow(0, 0)
}

// cross waits as the opening packet of a connection does, which is sent until it gets through.
func (l *lane) cross(ctx context.Context) error {
	const resend = 50 * time.Millisecond
	for l.blocked() {
		if err := timing.Sleep(ctx, clock.Real{}, resend, nil); err != nil {
			return err
		}
	}
	due, _ := l.arrival()
	return timing.Sleep(ctx, clock.Real{}, time.Until(due), nil)
}

// A route is the network between one host and one node.
type route struct {
	host              *host
	node              *node
	requests, replies lane

	mu    sync.Mutex
	conns []*conn
}

// cut drops packets both ways until d has passed.
func (r *route) cut(d time.Duration) {
	r.requests.lose(d)
	r.replies.lose(d)
}

func (r *route) heal() {
	r.requests.heal()
	r.replies.heal()
}

// reset breaks the host's end of each connection. Requests on their way still
// arrive, perhaps after those of the next connection.
func (r *route) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.conns {
		c.replies.abort(syscall.ECONNRESET)
	}
	r.conns = nil
}

func (r *route) dial(ctx context.Context, _, address string) (net.Conn, error) {
	defer r.host.awaitWaking()
	if err := r.requests.cross(ctx); err != nil {
		return nil, err
	}
	requests, replies := newStream(&r.requests), newStream(&r.replies)
	far, refusal := r.node.accept(address, requests, replies)
	if err := r.replies.cross(ctx); err != nil {
		if far != nil {
			far.close()
		}
		return nil, err
	}
	if refusal != nil {
		return nil, refusal
	}
	c := &conn{Conn: far.current(), host: r.host, requests: requests, replies: replies}
	r.host.world.background.Go(func() {
		pump(far, c.requests)
		far.close()
	})
	r.host.world.background.Go(func() {
		pump(c.replies, far)
		c.replies.finish()
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns = append(r.conns, c)
	return c, nil
}

func pump(to io.Writer, from io.Reader) {
	const segmentBytes = 1460
	_, _ = io.CopyBuffer(to, from, make([]byte, segmentBytes)) // Either end may hang up.
}

// A conn is a host's end of a connection.
type conn struct {
	net.Conn          // for its addresses
	host              *host
	requests, replies *stream
}

func (c *conn) Write(data []byte) (int, error) { return c.requests.Write(data) }

func (c *conn) Read(buffer []byte) (int, error) {
	defer c.host.awaitWaking()
	return c.replies.Read(buffer)
}

func (c *conn) Close() error {
	c.replies.abort(net.ErrClosed)
	c.requests.finish()
	return nil
}

// SetReadDeadline has nothing to do: the client only ever clears it.
func (*conn) SetReadDeadline(time.Time) error { return nil }
