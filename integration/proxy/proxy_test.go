package proxy_test

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/integration/servers"
)

const (
	patience = time.Minute
	// lull is how long a test watches for something that must not happen.
	lull = 100 * time.Millisecond
)

func start(t *testing.T) (*servers.Server, *proxy.Proxy, redis.Conn) {
	t.Helper()
	server := servers.New(t)
	p := proxy.New(t, server.Addr())
	conn := dial(t, p)
	_, err := conn.Do("PING")
	require.NoError(t, err)
	return server, p, conn
}

func dial(t *testing.T, p *proxy.Proxy) redis.Conn {
	t.Helper()
	conn, err := redis.DialURL(p.URL(), redis.DialReadTimeout(patience))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func increment(t *testing.T, conn redis.Conn) {
	t.Helper()
	require.NoError(t, conn.Send("INCR", "count"))
	require.NoError(t, conn.Flush())
}

func requireCount(t *testing.T, server *servers.Server, want int) {
	t.Helper()
	time.Sleep(lull)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		count, err := redis.Int(server.Do("INCRBY", "count", 0))
		require.NoError(t, err)
		assert.Equal(t, want, count)
	}, patience, 5*time.Millisecond)
}

func requireClosed(t *testing.T, conn redis.Conn) {
	t.Helper()
	_, err := conn.Receive()
	require.Error(t, err)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func requireFired(t *testing.T, fired <-chan struct{}) {
	t.Helper()
	select {
	case <-fired:
	case <-time.After(patience):
		require.FailNow(t, "the trigger did not fire")
	}
}

func TestLatencyDelaysEachWayAndKeepsPipelining(t *testing.T) {
	t.Parallel()
	_, p, conn := start(t)
	const oneWay, requests = 250 * time.Millisecond, 200
	p.SetLatency(oneWay)
	began := time.Now()
	for range requests {
		increment(t, conn)
		time.Sleep(time.Millisecond)
	}
	for i := range requests {
		count, err := redis.Int(conn.Receive())
		require.NoError(t, err)
		require.Equal(t, i+1, count)
		require.GreaterOrEqual(t, time.Since(began), 2*oneWay)
	}
	assert.Less(t, time.Since(began), requests*oneWay/2, "the delays added up")
}

func TestHeldRequestArrivesAfterItsClientHasGone(t *testing.T) {
	t.Parallel()
	server, p, conn := start(t)
	fired := p.When("INCR", proxy.HoldRequests)
	_, err := conn.Do("PING")
	require.NoError(t, err)

	increment(t, conn)
	requireFired(t, fired)
	require.NoError(t, conn.Close())
	requireCount(t, server, 0)
	p.Heal()
	requireCount(t, server, 1)
}

func TestHeldReplyArrivesOnlyOnceHealed(t *testing.T) {
	t.Parallel()
	server, p, conn := start(t)
	p.Apply(proxy.HoldReplies)
	increment(t, conn)
	replies := make(chan int, 1)
	go func() {
		count, _ := redis.Int(conn.Receive())
		replies <- count
	}()
	requireCount(t, server, 1)
	require.Empty(t, replies)
	p.Heal()
	assert.Equal(t, 1, <-replies)
}

func TestLostTrafficEndsItsConnection(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fault proxy.Fault
		count int
	}{
		"dropped request": {proxy.DropRequests, 0},
		"dropped reply":   {proxy.DropReplies, 1},
		"cut":             {proxy.Cut, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, p, conn := start(t)
			fired := p.When("INCR", test.fault)
			increment(t, conn)
			requireFired(t, fired)
			requireCount(t, server, test.count)

			p.Heal()
			requireClosed(t, conn)
			count, err := redis.Int(dial(t, p).Do("INCR", "count"))
			require.NoError(t, err)
			assert.Equal(t, test.count+1, count)
		})
	}
}

func TestTriggerFindsTextSplitBetweenWrites(t *testing.T) {
	t.Parallel()
	_, p, _ := start(t)
	fired := p.When("PING", proxy.Cut)
	conn, err := net.Dial("tcp", p.Addr())
	require.NoError(t, err)
	defer conn.Close()
	for _, letter := range []byte("PING") {
		time.Sleep(10 * time.Millisecond)
		_, err := conn.Write([]byte{letter})
		require.NoError(t, err)
	}
	requireFired(t, fired)
}

func TestClientsAreDisconnectedWhileTheTargetIsDown(t *testing.T) {
	t.Parallel()
	server, p, conn := start(t)
	require.NoError(t, server.Kill())
	requireClosed(t, conn)
	requireClosed(t, dial(t, p))
}

func TestRedirectMovesNewConnectionsAndSwitchMovesOpenOnesToo(t *testing.T) {
	first, p, conn := start(t)
	second := servers.New(t)
	p.Redirect(second.Addr())
	increment(t, conn)
	increment(t, dial(t, p))
	requireCount(t, first, 1)
	requireCount(t, second, 1)

	require.NoError(t, p.Switch(second.Addr()))
	increment(t, conn)
	for _, want := range []int64{1, 2} {
		count, err := conn.Receive()
		require.NoError(t, err)
		assert.Equal(t, want, count)
	}
	requireCount(t, first, 1)
}

func TestHiddenTextIsOverwrittenInReplies(t *testing.T) {
	_, p, conn := start(t)
	p.Hide("secret")
	echo, err := redis.String(conn.Do("ECHO", "a secret word"))
	require.NoError(t, err)
	assert.Equal(t, "a xxxxxx word", echo)
}
