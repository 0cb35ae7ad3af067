package transport_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/internal/transport"
)

// echo answers each call with its key, its argument and the size of its batch.
var echo = transport.NewScript(`
	local replies = {}
	for i, key in ipairs(KEYS) do
		if key == 'poison' then return redis.error_reply('POISON found') end
		replies[i] = key .. '=' .. ARGV[i] .. '/' .. #KEYS
	end
	return replies`)

func callEcho(key string) *transport.Command {
	return &transport.Command{Script: echo, Keys: redis.Args{key}, Args: redis.Args{strings.ToUpper(key)}}
}

// outcomes describes each reply in a word.
func outcomes(replies *inbox) (words []string) {
	for _, reply := range replies.all() {
		word, err := redis.String(reply.Value, reply.Err)
		if errors.Is(err, transport.ErrInterrupted) {
			word = "interrupted"
		} else if err != nil {
			word = err.Error()
		}
		if reply.Repeat {
			word += " again"
		}
		words = append(words, word)
	}
	return words
}

// A gatedLink records what it writes, and can hold up a write.
type gatedLink struct {
	*runningLink
	node   *embedded.Node
	gate   atomic.Pointer[chan struct{}]
	writes journal[string]
}

type gatedConn struct {
	net.Conn
	link *gatedLink
}

func (c gatedConn) Write(p []byte) (int, error) {
	if gate := c.link.gate.Swap(nil); gate != nil {
		<-*gate
	}
	c.link.writes.add(string(p))
	return c.Conn.Write(p)
}

func runGated(t *testing.T) *gatedLink {
	l := &gatedLink{node: embedded.New(clock.Real{})}
	l.runningLink = run(t, open(t, "node", func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := l.node.Dial(ctx, network, address)
		return gatedConn{Conn: conn, link: l}, err
	}), noCheck)
	return l
}

// sendTogether queues the commands behind a write that is under way.
func (l *gatedLink) sendTogether(commands ...*transport.Command) *inbox {
	gate := make(chan struct{})
	defer close(gate)
	l.gate.Store(&gate)
	go func() { assert.NoError(l.t, l.Send(transport.Request{Command: command("PING")})) }()
	synctest.Wait()
	return l.send(commands...)
}

func (l *gatedLink) flushScripts() {
	synctest.Wait()
	_, err := l.node.Do("SCRIPT", "FLUSH")
	require.NoError(l.t, err)
}

func TestConcurrentSendersKeepTheirOrderAndGetTheirOwnReplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, node := runOnNode(t)
		const senders, rounds = 8, 150
		var inboxes [senders]inbox
		var sent [senders][]string
		var group sync.WaitGroup
		for i := range senders {
			group.Go(func() {
				for round := range rounds {
					text := strconv.Itoa(i) + "-" + strconv.Itoa(round)
					sent[i] = append(sent[i], text)
					assert.NoError(t, l.Send(transport.Request{Command: command("RPUSH", i, text)}))
					assert.NoError(t, l.Send(transport.Request{Command: callEcho(text), To: &inboxes[i]}))
				}
			})
		}
		group.Wait()
		for i := range senders {
			assert.Equal(t, sent[i], list(t, node, strconv.Itoa(i)))
			answered := outcomes(&inboxes[i])
			require.Len(t, answered, rounds)
			for round, text := range sent[i] {
				require.True(t, strings.HasPrefix(answered[round], text+"="+text+"/"), answered[round])
			}
		}
	})
}

func TestOnlyNeighbouringCallsOfOneScriptAreMerged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := runGated(t)
		other := &transport.Command{Script: transport.NewScript("return {'other'}")}
		replies := l.sendTogether(callEcho("a"), callEcho("b"), callEcho("c"), command("PING"), callEcho("d"), other, callEcho("e"), callEcho("f"))
		assert.Equal(t, []string{"a=A/3", "b=B/3", "c=C/3", "PONG", "d=D/1", "other", "e=E/2", "f=F/2"}, outcomes(replies))
		assert.Equal(t, 1, strings.Count(strings.Join(l.writes.all(), ""), "POISON"), "the source is sent once")
	})
}

func TestAMergedCallHasABoundedNumberOfKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replies := runGated(t).sendTogether(slices.Repeat([]*transport.Command{callEcho("a")}, 514)...)
		assert.Equal(t, append(slices.Repeat([]string{"a=A/512"}, 512), "a=A/2", "a=A/2"), outcomes(replies))
	})
}

func TestOneBadCallDoesNotFailThoseMergedWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replies := runGated(t).sendTogether(callEcho("a"), durable(callEcho("poison")), durable(callEcho("b")))
		assert.Equal(t, []string{"interrupted", "POISON found again", "b=B/1 again"}, outcomes(replies))
	})
}

func TestAFlushedScriptIsSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := runGated(t)
		l.send(callEcho("a"))
		l.flushScripts()
		assert.Equal(t, []string{"interrupted", "b=B/1 again"}, outcomes(l.sendTogether(callEcho("a"), durable(callEcho("b")))))
		assert.Equal(t, []string{"c=C/1"}, outcomes(l.send(callEcho("c"))))

		l.flushScripts()
		assert.Equal(t, transport.Reply{Value: []byte("d=D/1"), Repeat: true}, l.Do(t.Context(), callEcho("d")))
	})
}

func TestARefusalLeavesTheConnectionUsable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, _ := runOnNode(t)
		replies := l.send(callEcho("poison"), command("GET"), command("PING"))
		assert.Equal(t, []string{"POISON found", "ERR wrong number of arguments for 'get' command", "PONG"}, outcomes(replies))
		assert.Equal(t, []error{nil}, l.changes.all())
	})
}

func TestAnAbandonedCommandDoesNotShiftLaterReplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := embedded.New(clock.Real{})
		conn, err := dialOnce(t, open(t, "node", node.Dial))
		require.NoError(t, err)
		node.Freeze()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, conn.Do(ctx, command("ECHO", "first")).Err, context.DeadlineExceeded)
		node.Thaw()
		assert.Equal(t, []byte("second"), conn.Do(t.Context(), command("ECHO", "second")).Value)
		conn.Close()
		require.ErrorContains(t, conn.Do(t.Context(), command("PING")).Err, "closed")
	})
}

func TestSendDoesNotWaitForAServerThatDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := net.Pipe()
		l := run(t, open(t, "node", func(context.Context, string, string) (net.Conn, error) { return near, nil }), noCheck)
		replies := l.send(command("ECHO", strings.Repeat("x", 1<<20)), command("PING"))
		assert.Empty(t, replies.all())
		l.stop()
		assert.Equal(t, []string{"interrupted", "interrupted"}, outcomes(replies))
	})
}

func TestNonsenseInAnswerToACommandIsAnError(t *testing.T) {
	misshapen := []string{"+OK\r\n", "$-1\r\n", "*0\r\n", "*2\r\n:1\r\n:2\r\n", "-NOSCRIPT for ever\r\n"}
	for _, answer := range slices.Concat(nonsense, misshapen) {
		synctest.Test(t, func(t *testing.T) {
			conn, err := dialOnce(t, open(t, "node", always(t, answer)))
			require.NoError(t, err)
			require.Error(t, conn.Do(t.Context(), callEcho("a")).Err, "%q", answer)
		})
	}
}

func TestAReplyThatNobodyAskedForBreaksTheConnection(t *testing.T) {
	for extra, want := range map[string]string{"+SURPRISE\r\n": "makes no sense", "-ERR max number of clients reached\r\n": "max number"} {
		synctest.Test(t, func(t *testing.T) {
			l := run(t, open(t, "node", always(t, "+PONG\r\n"+extra)), noCheck)
			assert.Equal(t, "PONG", l.send(command("PING")).only(t).Value)
			require.ErrorContains(t, l.changes.all()[1], want)
		})
	}
}
