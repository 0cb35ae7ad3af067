//go:build unix

package faultrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

const (
	ttl   = 500 * time.Millisecond
	guard = redlock.MinGuardTime
	// planVariable makes the test binary a client.
	planVariable = "FAULTRUN_PLAN"
)

// A plan tells a client process what to do.
type plan struct {
	Name string
	Seed uint64
	// A client reaches its Nodes by Routes of its own.
	Nodes, Routes []string
	// Directory stands in for DNS. While that file exists, the first node is reached by the last route.
	Directory string
}

// A report is a line of a client's output. It replaces earlier ones on the same
// tenure, and so the last is right whenever the client is killed.
type report struct {
	Tenure
	Client, Workload string
	// HandOver is set once the lease is detached.
	HandOver string
}

// A client is the inside of a client process. Anything on its stderr fails the run.
type client struct {
	plan
	locks   *redlock.Client
	tenures atomic.Int64
}

func TestMain(m *testing.M) {
	if text := os.Getenv(planVariable); text != "" {
		c := new(client)
		must(json.Unmarshal([]byte(text), &c.plan))
		c.run()
		return
	}
	m.Run()
}

// run works, and resumes the hand-overs on stdin, until that closes.
func (c *client) run() {
	c.connect()
	ctx, stop := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	seeds := rand.New(rand.NewPCG(c.Seed, 0))
	for _, workload := range workloads {
		w := worker{c, fork(seeds), workload.name}
		workers.Go(func() {
			for w.rest(ctx, longestRest) {
				workload.turn(w, ctx)
			}
		})
	}
	for input := json.NewDecoder(os.Stdin); input.More(); {
		var giver report
		if input.Decode(&giver) != nil {
			break
		}
		w := worker{c, fork(seeds), resumeWorkload}
		workers.Go(func() { w.resumeTwice(ctx, giver) })
	}
	stop()
	workers.Wait()
	must(c.locks.Close())
}

func (c *client) connect() {
	var err error
	pools := make([]*pool.Pool, len(c.Nodes))
	for i, node := range c.Nodes {
		pools[i], err = pool.Open(node, pool.WithDialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, c.route(i))
		}))
		must(err)
	}
	c.locks, err = redlock.New(pools, redlock.WithTTL(ttl), redlock.WithGuardTime(guard))
	must(err)
}

func (c *client) route(node int) string {
	if _, err := os.Stat(c.Directory); err == nil && node == 0 {
		return c.Routes[len(c.Routes)-1]
	}
	return c.Routes[node]
}

func (c *client) newID() string { return fmt.Sprintf("%s/%d", c.Name, c.tenures.Add(1)) }

// send is one small write, which a pipe takes whole or not at all.
func (r report) send() { must(json.NewEncoder(os.Stdout).Encode(r)) }

// succeeded ends the process at an error that no fault explains.
func succeeded(err error) bool {
	explained := []error{redlock.ErrTaken, redlock.ErrNoQuorum, redlock.ErrLost, context.Canceled, context.DeadlineExceeded}
	if !slices.ContainsFunc(explained, func(target error) bool { return errors.Is(err, target) }) {
		must(err)
	}
	return err == nil
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func now() Instant { return Instant(time.Now().UnixNano()) }
