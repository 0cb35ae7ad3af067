package transport_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/internal/transport"
)

func TestOneReadAfterABatchVouchesForItsReplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := embedded.New(clock.Real{})
		var checks atomic.Int32
		l := run(t, open(t, "node", node.Dial), func(_ context.Context, conn *transport.Conn) error {
			checks.Add(1)
			conn.SetSession(&transport.Session{Incarnation: "first", Evidence: command("GET", "generation")})
			return nil
		})
		incarnationAfter := func(c *transport.Command) transport.Incarnation {
			var replies inbox
			require.NoError(t, l.Send(transport.Request{Command: c, To: &replies, Evidence: true}))
			return replies.only(t).Incarnation
		}
		assert.EqualValues(t, "first", incarnationAfter(command("SET", "generation", "first")))
		assert.Empty(t, l.send(command("PING")).only(t).Incarnation, "it asked for none")
		assert.EqualValues(t, 1, checks.Load())
		assert.Empty(t, incarnationAfter(command("FLUSHDB")))
		assert.EqualValues(t, 2, checks.Load())
	})
}

func TestAReplyWhoseEvidenceNeverComesIsInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := scripted(t, func(line string) string { return map[string]string{"PING": "+PONG\r\n"}[line] })
		l := run(t, open(t, "node", server), func(_ context.Context, conn *transport.Conn) error {
			conn.SetSession(&transport.Session{Incarnation: "first", Evidence: command("GET", "generation")})
			return nil
		})
		var replies inbox
		require.NoError(t, l.Send(transport.Request{Command: command("PING"), To: &replies, Evidence: true}))
		assert.Empty(t, replies.all())
		l.Reconnect(io.EOF)
		require.ErrorIs(t, replies.only(t).Err, transport.ErrInterrupted)
	})
}
