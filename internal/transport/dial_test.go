package transport_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

func TestADialLogsInAndSelectsAsTheAddressSays(t *testing.T) {
	for address, want := range map[string][]string{
		"cache":                       {"tcp cache:6379"},
		"redis://hunter2@cache:7000":  {"tcp cache:7000", "AUTH hunter2"},
		"redis://app:hunter2@[::1]/5": {"tcp [::1]:6379", "AUTH app hunter2", "SELECT 5"},
		"unix:///run/redis.sock?db=1": {"unix /run/redis.sock", "SELECT 1"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var heard journal[string]
			server := scripted(t, func(line string) string { heard.add(line); return "+OK\r\n" })
			p := open(t, address, func(ctx context.Context, network, address string) (net.Conn, error) {
				heard.add(network + " " + address)
				return server(ctx, network, address)
			})
			assert.Empty(t, heard.all(), "Open does no I/O")
			_, err := dialOnce(t, p)
			require.NoError(t, err)
			assert.Equal(t, want, heard.all())
		})
	}
}

func TestARefusedLoginIsAMisconfigurationAndShowsNoPassword(t *testing.T) {
	for _, refusal := range []string{
		"-WRONGPASS invalid username-password pair or user is disabled.\r\n",
		"-ERR unknown command 'AUTH', with args beginning with: 'hunter2' \r\n",
	} {
		_, err := dialOnce(t, open(t, "redis://:hunter2@cache", always(t, refusal)))
		assert.True(t, transport.Misconfigured(err), err)
		assert.NotContains(t, fmt.Sprintf("%v %#v", err, err), "hunter2")
	}
}

func TestNonsenseInAnswerToALoginIsAnError(t *testing.T) {
	for _, answer := range nonsense {
		for _, address := range []string{"redis://:hunter2@cache", "cache/1"} {
			synctest.Test(t, func(t *testing.T) {
				_, err := dialOnce(t, open(t, address, always(t, answer)))
				require.Error(t, err, "%q", answer)
			})
		}
	}
}

func TestADialGivesUpOnASilentServer(t *testing.T) {
	for _, address := range []string{"redis://:hunter2@cache", "rediss://cache"} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, far) }() // The bubble ends only if the client hangs up.
			began := time.Now()
			_, err := dialOnce(t, open(t, address, func(context.Context, string, string) (net.Conn, error) { return near, nil }))
			require.EqualError(t, err, "no answer in 3s")
			assert.Equal(t, 3*time.Second, time.Since(began))
			assert.False(t, transport.NotRunning(err))
		})
	}
}

func TestOpenSkipsANilOptionAndRefusesANilDialer(t *testing.T) {
	_, err := pool.Open("cache", nil)
	require.NoError(t, err)
	_, err = pool.Open("cache", pool.WithDialer(nil))
	require.ErrorContains(t, err, "WithDialer")
}

func TestFromRedigoDialsWithEitherFunctionAndBorrowsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := embedded.New(clock.Real{})
		dial := func() (redis.Conn, error) {
			return redis.Dial("tcp", "node", redis.DialContextFunc(node.Dial), redis.DialReadTimeout(time.Second))
		}
		for _, source := range []*redis.Pool{{Dial: dial}, {DialContext: func(context.Context) (redis.Conn, error) { return dial() }}} {
			p := pool.FromRedigo("redis://:hunter2@Cache", source)
			assert.Equal(t, "cache:6379", p.String())
			l := run(t, p, noCheck)
			time.Sleep(time.Minute)
			assert.Equal(t, "PONG", l.send(command("PING")).only(t).Value)
			assert.Equal(t, []error{nil}, l.changes.all(), "the read timeout does not break an idle connection")
			assert.Zero(t, source.ActiveCount())
		}
	})
}

func TestFromRedigoRefusesWhatCannotDial(t *testing.T) {
	assert.Nil(t, pool.FromRedigo("cache", nil))
	assert.Nil(t, pool.FromRedigo("cache", &redis.Pool{}))
	assert.Nil(t, pool.FromRedigo("", &redis.Pool{Dial: func() (redis.Conn, error) { return nil, io.EOF }}))
}

func TestFromRedigoLeavesASlowDialAndClosesWhatItBrings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := net.Pipe()
		late := redis.NewConn(near, 0, 0)
		_, err := dialOnce(t, pool.FromRedigo("cache", &redis.Pool{Dial: func() (redis.Conn, error) {
			time.Sleep(time.Minute)
			return late, nil
		}}))
		require.EqualError(t, err, "no answer in 3s")
		time.Sleep(time.Minute)
		require.ErrorContains(t, late.Err(), "closed")
	})
}

func TestFromRedigoDoesNotPileUpDialsToASilentNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials atomic.Int32
		node, answers := embedded.New(clock.Real{}), make(chan struct{})
		l := run(t, pool.FromRedigo("cache", &redis.Pool{Dial: func() (redis.Conn, error) {
			dials.Add(1)
			<-answers
			return redis.Dial("tcp", "node", redis.DialContextFunc(node.Dial))
		}}), noCheck)
		time.Sleep(10 * time.Minute)
		assert.EqualValues(t, 2, dials.Load())
		require.ErrorContains(t, l.state(), "DialContext")

		close(answers)
		time.Sleep(time.Second)
		require.NoError(t, l.state())
	})
}

func TestAClientClosesAtOnceWhileARedigoDialIgnoresItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := pool.FromRedigo("c", &redis.Pool{DialContext: func(context.Context) (redis.Conn, error) {
			<-t.Context().Done()
			return nil, io.EOF
		}})
		pools := []*pool.Pool{open(t, "a", embedded.New(clock.Real{}).Dial), open(t, "b", embedded.New(clock.Real{}).Dial), silent}
		client, err := redlock.New(pools, redlock.UnsafeNoGuard())
		require.NoError(t, err)
		time.Sleep(4 * time.Second)
		lease, err := client.Mutex("job").Lock(t.Context())
		require.NoError(t, err)
		require.NoError(t, lease.Unlock(t.Context()))
		began := time.Now()
		require.NoError(t, client.Close())
		assert.Zero(t, time.Since(began))
	})
}

func TestFromRedigoRefusesWithTheReasonWhatCannotWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := embedded.New(clock.Real{})
		other := &redis.Pool{MaxIdle: 1, Dial: func() (redis.Conn, error) {
			return redis.Dial("tcp", "node", redis.DialContextFunc(node.Dial), redis.DialReadTimeout(time.Second))
		}}
		defer other.Close()
		logged := func(conn redis.Conn) redis.Conn { return redis.NewLoggingConn(conn, log.New(io.Discard, "", 0), "") }
		direct := func() redis.Conn {
			conn, _ := other.Dial()
			return conn
		}
		for _, c := range []struct {
			address, reason string
			dial            func() redis.Conn
		}{
			{"cache", "ConnWithTimeout", func() redis.Conn { return struct{ redis.Conn }{direct()} }},
			{"cache", "borrows", other.Get},
			{"cache", "borrows", func() redis.Conn { return logged(other.Get()) }},
			{"redis+cluster://a", "pool.Open", direct},
			{"redis+sentinel://a?master_name=m", "pool.Open", direct},
			{"cache", "", func() redis.Conn { return logged(direct()) }},
		} {
			_, err := dialOnce(t, pool.FromRedigo(c.address, &redis.Pool{Dial: func() (redis.Conn, error) { return c.dial(), nil }}))
			if c.reason == "" {
				require.NoError(t, err)
				continue
			}
			require.ErrorContains(t, err, c.reason)
			assert.True(t, transport.Misconfigured(err), err)
		}
	})
}

func TestAnOpenConnectionLogsInAnewWithThePresentCredentials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			heard journal[string]
			asked atomic.Int32
		)
		server := scripted(t, func(line string) string {
			if heard.add(line); line == "AUTH app token3" {
				return "-WRONGPASS invalid username-password pair\r\n"
			}
			return "+OK\r\n"
		})
		p, err := pool.Open("redis://app@cache/1", pool.WithDialer(server), pool.WithCredentials(func(context.Context) (string, string, error) {
			if n := asked.Add(1); n != 2 {
				return "", fmt.Sprint("token", n), nil
			}
			return "", "", io.EOF
		}))
		require.NoError(t, err)
		l := run(t, p, noCheck)
		time.Sleep(3 * time.Minute)
		assert.Equal(t, []string{"AUTH app token1", "SELECT 1", "AUTH app token3", "AUTH app token4"}, heard.all())
		assert.Equal(t, []error{nil}, l.changes.all(), "neither a failure to fetch nor a stale token costs the connection")
	})
}

func TestErrorsAreToldApart(t *testing.T) {
	for _, c := range []struct {
		err                       error
		notRunning, misconfigured bool
	}{
		{err: &net.OpError{Op: "dial", Addr: &net.TCPAddr{Port: 6379}, Err: syscall.ECONNREFUSED}, notRunning: true},
		{err: &net.OpError{Op: "dial", Addr: &net.TCPAddr{Port: 1080}, Err: syscall.ECONNREFUSED}},
		{err: fs.ErrNotExist},
		{err: redis.Error("NOAUTH Authentication required."), misconfigured: true},
		{err: redis.Error("ERR DB index is out of range"), misconfigured: true},
		{err: &tls.CertificateVerificationError{Err: io.EOF}, misconfigured: true},
		{err: redis.Error("LOADING Redis is loading the dataset in memory")},
		{err: errors.New("NOAUTH is not from a server here")},
		{err: syscall.ETIMEDOUT},
	} {
		_, wrapped := dialOnce(t, open(t, "node", func(context.Context, string, string) (net.Conn, error) { return nil, fmt.Errorf("node: %w", c.err) }))
		assert.Equal(t, c.notRunning, transport.NotRunning(wrapped), c.err)
		assert.Equal(t, c.misconfigured, transport.Misconfigured(wrapped), c.err)
	}
	assert.True(t, transport.HasCode(fmt.Errorf("node: %w", redis.Error("READONLY You can't write")), "READONLY"))
	assert.False(t, transport.HasCode(redis.Error("OOM command not allowed"), "READONLY"))
	assert.False(t, transport.HasCode(nil, "READONLY"))
}
