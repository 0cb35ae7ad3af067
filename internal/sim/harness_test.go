package sim

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These schedules step outside what the library promises, to show that the
// recorder sees what then goes wrong.

func TestDeletedKeysShowAsAnOverlap(t *testing.T) {
	record := run(t, 1, func(w *world) {
		w.setPolicies(noEviction)
		holder, rival := w.meet()
		holder.hold(mutexA)
		holder.stop(w.ttl)
		for _, n := range w.nodes {
			must(n.do("DEL", mutexA.names[0]))
		}
		rival.contend()
		time.Sleep(settle)
	})
	require.ErrorIs(t, record.check(), errOverlap)
}

func TestALockThatIsNeverFreedShowsAsNoProgress(t *testing.T) {
	record := run(t, 1, func(w *world) {
		w.join()
		for _, n := range w.nodes {
			must(n.do("SET", mutexA.names[0], "foreign"))
		}
	})
	require.ErrorIs(t, record.check(), errNoProgress)
}

func TestAnUnexpectedErrorIsAFault(t *testing.T) {
	record := run(t, 1, func(w *world) { w.join().tryLock(context.Background(), lock{names: []string{""}}) })
	require.ErrorIs(t, record.check(), errOddError)
}

func TestAStalledRequestOutlivesItsConnection(t *testing.T) {
	var before, after any
	run(t, 1, func(w *world) {
		h, n := w.join(), w.nodes[:1]
		c := must(h.routes[0].dial(context.Background(), "tcp", ""))
		h.stallRequests(n, time.Second)
		must(c.Write([]byte("*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n")))
		h.reconnect(n)
		_ = c.Close()
		time.Sleep(time.Second / 2)
		before = must(n[0].do("EXISTS", "n"))
		time.Sleep(time.Second)
		after = must(n[0].do("EXISTS", "n"))
	})
	assert.Equal(t, []any{int64(0), int64(1)}, []any{before, after})
}
