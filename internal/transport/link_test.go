package transport_test

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/internal/transport"
)

func TestOnlyDurableCommandsOutliveAConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, node := runOnNode(t)
		node.Freeze()
		plain, kept := l.send(command("RPUSH", "log", "plain")), l.send(durable(command("RPUSH", "log", "durable")), durable(callEcho("a")))
		synctest.Wait()
		node.Restart()
		time.Sleep(time.Second)
		require.ErrorIs(t, plain.only(t).Err, transport.ErrInterrupted)
		assert.Equal(t, "a=A/1 again", outcomes(kept)[1])
		assert.Equal(t, []string{"durable"}, list(t, node, "log"))
	})
}

func TestADownNodeFailsFastAndGetsItsDurableCommandsInOrderOnceBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, node := runOnNode(t)
		node.Freeze()
		inFlight := l.send(durable(command("RPUSH", "log", "first")))
		synctest.Wait()
		node.Stop()
		time.Sleep(time.Minute)
		assert.True(t, transport.NotRunning(l.state()))
		assert.True(t, transport.NotRunning(inFlight.only(t).Err))

		var refused inbox
		for _, c := range []*transport.Command{command("RPUSH", "log", "plain"), durable(command("RPUSH", "log", "second"))} {
			assert.True(t, transport.NotRunning(l.Send(transport.Request{Command: c, To: &refused})))
		}
		node.Restart()
		time.Sleep(time.Second)
		require.NoError(t, l.state())
		assert.Equal(t, []string{"first", "second"}, list(t, node, "log"))
		assert.Empty(t, refused.all())
		assert.Len(t, inFlight.all(), 1, "a request gets one reply")
	})
}

func TestRedialsBackOffAndStartAfreshAfterAHealthySpell(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := embedded.New(clock.Real{})
		node.Stop()
		var dials journal[int64]
		began := time.Now()
		run(t, open(t, "node", func(ctx context.Context, network, address string) (net.Conn, error) {
			dials.add(time.Since(began).Milliseconds())
			return node.Dial(ctx, network, address)
		}), noCheck)
		time.Sleep(1500 * time.Millisecond)
		node.Restart()
		time.Sleep(1500 * time.Millisecond)
		node.Stop()
		time.Sleep(20 * time.Millisecond)
		assert.Equal(t, []int64{0, 0, 5, 15, 35, 75, 155, 315, 635, 1135, 1635, 3000, 3005, 3015}, dials.all())
	})
}

func TestAServerThatHangsUpAtOnceIsNotRedialledInALoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials atomic.Int32
		run(t, open(t, "node", func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			near, far := net.Pipe()
			return near, far.Close()
		}), noCheck)
		time.Sleep(10 * time.Second)
		assert.InDelta(t, 27, dials.Load(), 5)
	})
}

func TestAFrozenNodesBacklogIsBoundedWithRoomLeftForDurableCommands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = maxBacklog
		l, node := runOnNode(t)
		node.Freeze()
		ping := transport.Request{Command: command("PING")}
		accepted := 0
		for accepted <= limit && l.Send(ping) == nil {
			accepted++
		}
		assert.Equal(t, limit, accepted)
		require.ErrorContains(t, l.Send(ping), "too many commands")
		cleanUp := l.send(durable(command("PING")))
		node.Thaw()
		assert.Equal(t, "PONG", cleanUp.only(t).Value)
		require.NoError(t, l.Send(ping))
	})
}

func TestNothingIsSentBeforeTheCheckPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node, verdicts := embedded.New(clock.Real{}), make(chan error)
		l := run(t, open(t, "node", node.Dial), func(context.Context, *transport.Conn) error { return <-verdicts })
		plain := l.send(command("RPUSH", "log", "plain"))
		l.send(durable(command("RPUSH", "log", "durable")))
		unfit := errors.New("unfit")
		verdicts <- unfit
		require.ErrorIs(t, plain.only(t).Err, unfit)
		assert.Empty(t, list(t, node, "log"))
		verdicts <- nil
		assert.Equal(t, []string{"durable"}, list(t, node, "log"))
	})
}

func TestChecksRecurAndDropASilentConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := embedded.New(clock.Real{})
		var checks journal[time.Duration]
		began := time.Now()
		l := run(t, open(t, "node", node.Dial), func(ctx context.Context, conn *transport.Conn) error {
			checks.add(time.Since(began))
			return conn.Do(ctx, command("PING")).Err
		})
		time.Sleep(1500 * time.Millisecond)
		l.Recheck()
		assert.Equal(t, []time.Duration{0, time.Second, 1500 * time.Millisecond}, checks.all())

		node.Freeze()
		waiting := l.send(command("PING"))
		time.Sleep(6 * time.Second)
		require.EqualError(t, l.state(), "no answer in 3s")
		require.ErrorIs(t, waiting.only(t).Err, transport.ErrInterrupted)
		node.Thaw()
		require.NoError(t, l.state())
	})
}

func TestAStoppedLinkAnswersAllItAcceptedAndTakesNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, node := runOnNode(t)
		node.Freeze()
		plain, kept := l.send(command("PING")), l.send(durable(command("PING")))
		l.stop()
		require.Error(t, plain.only(t).Err)
		require.Error(t, kept.only(t).Err)
		require.ErrorContains(t, l.Send(transport.Request{Command: command("PING")}), "closed")
	})
}

func TestSubscribeDeliversItsChannelUntilCancelledOrCutOff(t *testing.T) {
	for _, cutOff := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			l, node := runOnNode(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var messages journal[string]
			ended := make(chan error)
			go func() { ended <- l.Subscribe(ctx, "news", messages.add) }()
			assert.Equal(t, []string{""}, messages.all())
			time.Sleep(time.Minute)
			l.send(command("PUBLISH", "news", "one"), command("PUBLISH", "other", "unheard"), command("PUBLISH", "news", "two"))
			assert.Equal(t, []string{"", "one", "two"}, messages.all())
			if cutOff {
				node.Stop()
				require.ErrorIs(t, <-ended, io.EOF)
			} else {
				cancel()
				require.Error(t, <-ended)
			}
		})
	}
}

func TestSubscribeEndsOnARefusalOrNonsense(t *testing.T) {
	for _, answer := range append([]string{"-NOPERM no access to the channel\r\n", "+OK\r\n"}, nonsense...) {
		synctest.Test(t, func(t *testing.T) {
			link := transport.NewLink((*transport.Endpoint)(open(t, "node", always(t, answer))), clock.Real{}, transport.Hooks{})
			require.Error(t, link.Subscribe(t.Context(), "news", func(string) { t.Errorf("%q gave a message", answer) }))
		})
	}
}

func TestACheckPassesAFullBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		thaw := make(chan struct{})
		var checks journal[error]
		l := run(t, open(t, "node", scripted(t, func(line string) string {
			if line == "FREEZE" {
				<-thaw
			}
			return "+OK\r\n"
		})), func(ctx context.Context, conn *transport.Conn) error {
			err := conn.Do(ctx, command("INFO")).Err
			checks.add(err)
			return err
		})
		l.send(command("FREEZE"))
		ping := transport.Request{Command: command("PING")}
		for range maxBacklog - 1 {
			require.NoError(t, l.Send(ping))
		}
		refusal := l.Send(ping)
		l.Recheck()
		synctest.Wait()
		close(thaw)
		require.ErrorContains(t, refusal, "too many commands")
		assert.Equal(t, []error{nil, nil}, checks.all())
		assert.Equal(t, []error{nil}, l.changes.all())
	})
}
