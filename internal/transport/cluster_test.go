package transport_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/pool"
)

// A fakeCluster has the masters m0, m1, ..., each with an equal range of slots.
type fakeCluster struct {
	t    *testing.T
	size int
	// view returns which server a master thinks has the first range, or "" if it is down.
	view    func(master int) string
	queries atomic.Int32
}

func (c *fakeCluster) dial(ctx context.Context, network, address string) (net.Conn, error) {
	var master int
	if _, err := fmt.Sscanf(address, "m%d:", &master); err != nil {
		return always(c.t, "+"+address+"\r\n")(ctx, network, address)
	}
	if c.view(master) == "" {
		return nil, syscall.ECONNREFUSED
	}
	return scripted(c.t, func(line string) string {
		switch line {
		case "CLUSTER MYID":
			return fmt.Sprintf("+m%d\r\n", master)
		case "PING":
			return "+" + address + "\r\n"
		}
		c.queries.Add(1)
		text := fmt.Sprintf("*%d\r\n", c.size)
		for i := range c.size {
			host := fmt.Sprint("m", i)
			if i == 0 {
				host = c.view(master)
			}
			text += fmt.Sprintf("*3\r\n:%d\r\n:%d\r\n*3\r\n+%s\r\n:6379\r\n+%[3]s\r\n", i*16384/c.size, (i+1)*16384/c.size-1, host)
		}
		return text
	})(ctx, network, address)
}

func (c *fakeCluster) links() (links []*runningLink) {
	c.t.Cleanup(func() { time.Sleep(time.Minute) }) // A query may outlast the majority.
	for _, node := range (*transport.Endpoint)(open(c.t, "redis+cluster://m0", c.dial)).Nodes(clock.Real{}) {
		links = append(links, run(c.t, (*pool.Pool)(node), noCheck))
	}
	return links
}

func TestASlotsMasterCannotVouchForItself(t *testing.T) {
	for others, want := range map[string]string{"m0": "m0:6379", "promoted": "promoted:6379", "": ""} {
		synctest.Test(t, func(t *testing.T) {
			c := &fakeCluster{t: t, size: 3, view: func(master int) string { return []string{"m0", others, others}[master] }}
			reply := c.links()[0].Do(t.Context(), command("PING"))
			if want == "" {
				require.ErrorContains(t, reply.Err, "no majority of the 3")
			} else {
				assert.Equal(t, want, reply.Value)
			}
		})
	}
}

func TestALargeClustersThreeNodesShareTheAnswersOfABareMajority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &fakeCluster{t: t, size: 100, view: func(int) string { return "m0" }}
		for _, l := range c.links() {
			require.NoError(t, l.state())
		}
		c.queries.Store(0)
		synctest.Sleep(time.Second)
		assert.InDelta(t, 52, c.queries.Load(), 1)
	})
}

func TestAMasterWhoseMajorityNeedsItsOwnWordIsContested(t *testing.T) {
	for last, want := range map[string]bool{"m0": false, "": true} {
		synctest.Test(t, func(t *testing.T) {
			c := &fakeCluster{t: t, size: 3, view: func(master int) string { return []string{"m0", "m0", last}[master] }}
			conn, err := c.links()[0].Dial(t.Context())
			require.NoError(t, err)
			defer conn.Close()
			assert.Equal(t, want, conn.Contested)
		})
	}
}

func TestAClientFollowsItsSeedToAnotherCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seedLeadsTo atomic.Value
		seedLeadsTo.Store("old")
		endpoint := (*transport.Endpoint)(open(t, "redis+cluster://seed", func(ctx context.Context, network, address string) (net.Conn, error) {
			name := strings.Replace(strings.TrimSuffix(address, ":6379"), "seed", seedLeadsTo.Load().(string), 1)
			return scripted(t, func(line string) string {
				if line == "CLUSTER SLOTS" {
					return fmt.Sprintf("*1\r\n*3\r\n:0\r\n:16383\r\n*3\r\n+%s\r\n:6379\r\n+%[1]s\r\n", name)
				}
				return "+" + name + "\r\n"
			})(ctx, network, address)
		}))
		l := run(t, (*pool.Pool)(endpoint.Nodes(clock.Real{})[0]), noCheck)
		defer l.stop()
		time.Sleep(time.Minute)
		assert.Equal(t, "old", l.Do(t.Context(), command("PING")).Value)
		seedLeadsTo.Store("new")
		time.Sleep(30 * time.Second)
		assert.Equal(t, "new", l.Do(t.Context(), command("PING")).Value)
	})
}
