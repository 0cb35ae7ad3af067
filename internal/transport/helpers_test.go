package transport_test

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alicebob/miniredis/v2/server"
	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/pool"
)

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// A journal is a list that goroutines share.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

// all waits until the bubble is at rest.
func (j *journal[T]) all() []T {
	synctest.Wait()
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// An inbox collects replies.
type inbox struct{ journal[transport.Reply] }

func (i *inbox) Receive(reply transport.Reply) { i.add(reply) }

func (i *inbox) only(t *testing.T) transport.Reply {
	t.Helper()
	replies := i.all()
	require.Len(t, replies, 1)
	return replies[0]
}

func command(name string, args ...any) *transport.Command {
	return &transport.Command{Name: name, Args: args}
}

func durable(c *transport.Command) *transport.Command {
	c.Durable = true
	return c
}

func open(t *testing.T, address string, dial dialer) *pool.Pool {
	t.Helper()
	p, err := pool.Open(address, pool.WithDialer(dial))
	require.NoError(t, err)
	return p
}

// dialOnce gives a connection that closes with the test.
func dialOnce(t *testing.T, p *pool.Pool) (*transport.Conn, error) {
	conn, err := transport.NewLink((*transport.Endpoint)(p), clock.Real{}, transport.Hooks{}).Dial(t.Context())
	if err == nil {
		t.Cleanup(conn.Close)
	}
	return conn, err
}

// A runningLink runs in a bubble until stop or the end of the test.
type runningLink struct {
	*transport.Link
	t       *testing.T
	changes journal[error]
	stop    func()
}

func noCheck(context.Context, *transport.Conn) error { return nil }

func run(t *testing.T, p *pool.Pool, check func(context.Context, *transport.Conn) error) *runningLink {
	l := &runningLink{t: t}
	l.Link = transport.NewLink((*transport.Endpoint)(p), clock.Real{}, transport.Hooks{Check: check, Changed: l.changes.add})
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	group.Go(func() { l.Run(ctx) })
	group.Go(func() { // as a client does while it is active
		for timing.Sleep(ctx, clock.Real{}, time.Second, nil) == nil {
			l.Recheck()
		}
	})
	l.stop = func() {
		cancel()
		group.Wait()
	}
	t.Cleanup(l.stop)
	synctest.Wait()
	return l
}

func runOnNode(t *testing.T) (*runningLink, *embedded.Node) {
	node := embedded.New(clock.Real{})
	return run(t, open(t, "node", node.Dial), noCheck), node
}

func (l *runningLink) send(commands ...*transport.Command) *inbox {
	l.t.Helper()
	replies := new(inbox)
	for _, c := range commands {
		require.NoError(l.t, l.Send(transport.Request{Command: c, To: replies}))
	}
	return replies
}

// state is the link's last word: nil if it is connected.
func (l *runningLink) state() error {
	l.t.Helper()
	changes := l.changes.all()
	require.NotEmpty(l.t, changes)
	return changes[len(changes)-1]
}

// scripted returns the dialer of a server that answers each command, given as one
// line, with raw bytes.
func scripted(t *testing.T, answer func(line string) string) dialer {
	s := server.NewServerConn()
	s.SetPreHook(func(peer *server.Peer, name string, args ...string) bool {
		peer.WriteRaw(answer(strings.Join(append([]string{name}, args...), " ")))
		return true
	})
	t.Cleanup(s.Close)
	return func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		s.ServeConn(far)
		return near, nil
	}
}

func always(t *testing.T, answer string) dialer {
	return scripted(t, func(string) string { return answer })
}

func list(t *testing.T, node *embedded.Node, key string) []string {
	t.Helper()
	synctest.Wait()
	items, err := redis.Strings(node.Do("LRANGE", key, 0, -1))
	require.NoError(t, err)
	return items
}

// nonsense has replies that no Redis gives.
var nonsense = []string{
	"HTTP/1.1 400 Bad Request\r\n\r\n", "\r\n", "+OK\n", ":twelve\r\n", "$-7\r\n", "$2\r\ntoo long\r\n", "%1\r\n+a\r\n+b\r\n",
	"*1\r\n?\r\n", "$9223372036854775807\r\n", "*9223372036854775807\r\n", "*18446744073709551614\r\n",
}

const maxBacklog = 1 << 16
