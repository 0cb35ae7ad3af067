package quorum_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/vote"
	"github.com/goredlock/go-redlock/pool"
)

func connect(t *testing.T, names ...string) (*quorum.Group, []*embedded.Node) {
	var (
		nodes     []*embedded.Node
		endpoints []*transport.Endpoint
	)
	for _, name := range names {
		node := embedded.New(clock.Real{})
		p, err := pool.Open(name, pool.WithDialer(node.Dial))
		require.NoError(t, err)
		nodes, endpoints = append(nodes, node), append(endpoints, (*transport.Endpoint)(p))
	}
	group := quorum.New(endpoints, quorum.Config{
		Clock: clock.Real{}, Guard: time.Minute,
		Holding: func() bool { return false }, Forgot: func(int) {}, VoteChanged: func(int, error) {},
	})
	group.Connect()
	t.Cleanup(func() { group.Close(t.Context()) })
	require.Nil(t, group.AwaitFounding(t.Context(), clock.Real{}.Now().Add(vote.Limit)))
	synctest.Wait()
	return group, nodes
}

func TestAnExcusedNodeThatIsDownIsLeftNoDurableCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group, nodes := connect(t, "up", "bound", "excused")
		const bound, excused = 1, 2
		nodes[bound].Stop()
		nodes[excused].Stop()
		time.Sleep(time.Second)

		count := transport.Command{Name: "INCR", Keys: redis.Args{"runs"}, Durable: true}
		group.Release(store.Question{Command: count}, vote.Of(0)|vote.Of(bound), quorum.ForEveryAnswer, clock.Real{}.Now()).Wait(t.Context())
		nodes[bound].Restart()
		nodes[excused].Restart()
		time.Sleep(time.Second)

		for node, want := range map[int]any{bound: []byte("1"), excused: nil} {
			require.NoError(t, group.Link(node).Err())
			runs, err := nodes[node].Do("GET", "runs")
			require.NoError(t, err)
			assert.Equal(t, want, runs, group.Address(node))
		}
	})
}
