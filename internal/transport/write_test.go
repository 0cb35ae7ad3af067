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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/pool"
)

func TestACallerThatWritesForItselfNeverWaitsForAServerThatDoesNotRead(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0") // The kernel accepts for it.
	require.NoError(t, err)
	defer listener.Close()
	p, err := pool.Open(listener.Addr().String())
	require.NoError(t, err)

	for _, sizes := range [][]int{{32 << 20}, slices.Repeat([]int{3 << 10}, 10_000)} { // Either overfills a socket's buffers.
		ready := make(chan error, 1)
		link := transport.NewLink((*transport.Endpoint)(p), clock.NewFake(0), transport.Hooks{Check: noCheck, Changed: func(err error) { ready <- err }})
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { link.Run(ctx) })
		require.NoError(t, <-ready)

		rescue := time.AfterFunc(time.Minute, stop)
		for _, size := range sizes {
			write, err := link.Queue(transport.Request{Command: command("ECHO", strings.Repeat("x", size))})
			require.NoError(t, err)
			write.Now()
		}
		assert.True(t, rescue.Stop(), "a write waited")
		stop()
		running.Wait()
	}
}

func TestADurableCommandIsRetriedAfterAPassingErrorForALimitedTime(t *testing.T) {
	for refusal, want := range map[string][]int64{
		"-BUSY running a script\r\n": {0, 50, 150, 350, 750, 1550, 2550, 3550},
		"-NOPERM not allowed\r\n":    {0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var tries journal[int64]
			began := time.Now()
			l := run(t, open(t, "node", scripted(t, func(string) string {
				tries.add(time.Since(began).Milliseconds())
				return refusal
			})), noCheck)
			replies := l.send(&transport.Command{Name: "DEL", Durable: true, RetryFor: 3 * time.Second})
			l.Drain(t.Context())
			assert.Equal(t, want, tries.all())
			require.Error(t, replies.only(t).Err)
		})
	}
}
