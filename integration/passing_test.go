package integration_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

func TestCallsThatAreLinedUpShareVotesAndNeverTheLock(t *testing.T) {
	const goroutines, turns = 16, 10
	s, ctx := sharedSite(t), patiently(t)
	clients := []*redlock.Client{s.client(), s.client()}
	var inside, lastToken, passes atomic.Int64
	var lastUntil time.Time // the lock guards it
	for _, err := range together(t, goroutines, func(i int) (err error) {
		for turn := 0; (turn < turns || passes.Load() == 0) && err == nil; turn++ {
			err = clients[i%len(clients)].Mutex("job").Do(ctx, func(ctx context.Context) (err error) {
				assert.Equal(t, int64(1), inside.Add(1))
				defer inside.Add(-1)
				lease := redlock.FromContext(ctx)
				if lease.Until().Equal(lastUntil) {
					passes.Add(1)
				}
				if lastUntil = lease.Until(); turn%5 == 0 {
					var token int64
					token, err = lease.Fence(ctx)
					assert.Less(t, lastToken.Swap(token), token)
				}
				return err
			})
		}
		return err
	}) {
		require.NoError(t, err)
	}
	s.awaitNoKeys()
}

// The idle waiter is a queue entry as format 1 writes it, which outlives the test.
func TestAnIdleWaiterIsOvertakenUnlessItIsOverdue(t *testing.T) {
	t.Parallel()
	for name, overtaken := range map[string]bool{"overdue": false, "not overdue": true} {
		t.Run(name, func(t *testing.T) {
			s := sharedSite(t)
			client := s.client()
			eventually(t, func(c *assert.CollectT) {
				name, arrival := fmt.Sprint(time.Now().UnixNano()), time.Now().Add(-110*time.Millisecond)
				if !overtaken {
					arrival = arrival.Add(-overdue)
				}
				s.do("EVAL", "redis.call('ZADD', KEYS[2], 0, ARGV[1]) redis.call('SET', KEYS[1], 'rl1:reserved', 'PX', 800)", 2, s.key(name), s.queueKey(name),
					fmt.Sprintf("%014xidle %d 1 x nowhere", arrival.UnixMicro(), time.Now().Add(time.Hour).UnixMilli()))
				err := client.Mutex(name).Do(within(t, time.Second), nothing)
				if overtaken {
					assert.NoError(c, err)
				} else {
					require.Error(t, err)
					assert.ErrorIs(c, err, redlock.ErrTaken)
				}
			})
		})
	}
}
