package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/cmd/redlock/internal/display"
	"github.com/goredlock/go-redlock/cmd/redlock/internal/latency"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

const (
	demoNodes      = 5
	demoFailures   = 2
	demoWorkers    = 8
	demoTurns      = 25
	demoIncrements = demoWorkers * demoTurns
	demoPatience   = 20 * time.Second
)

// A demo has workers raise a counter in a way that loses updates unless they take turns.
type demo struct {
	screen *display.Screen
	// open makes a client for each worker, as separate hosts would have.
	open func() (*redlock.Client, error)
	// embedded is empty on the user's own nodes.
	embedded []*embedded.Node
}

func newDemo(nodes *connection) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch workers share a counter while nodes fail",
		Long: `Have workers raise a counter, first without a lock and then with one.

If no nodes are named, the demo runs five inside this process, and stops two of
them midway. It stops none of yours, and uses a random name under redlock-demo/.`,
		Example: `  redlock demo
  redlock demo --nodes 127.0.0.1:7001,127.0.0.1:7002,127.0.0.1:7003`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			d := demo{screen: display.NewScreen(os.Stdout), open: func() (*redlock.Client, error) { return nodes.open() }}
			if _, err := nodes.addresses(); errors.Is(err, errNoNodes) {
				d.open = d.openEmbedded
				for range demoNodes {
					node := embedded.New(clock.Real{})
					defer node.Close()
					d.embedded = append(d.embedded, node)
				}
			}
			return interruptibly(cmd.Context(), catchSignals(), d.run)
		}),
	}
}

func (d *demo) openEmbedded() (_ *redlock.Client, err error) {
	pools := make([]*pool.Pool, len(d.embedded))
	for i, node := range d.embedded {
		if pools[i], err = pool.Open(fmt.Sprintf("node%d", i+1), pool.WithDialer(node.Dial)); err != nil {
			return nil, err
		}
	}
	return redlock.New(pools)
}

func (d *demo) run(ctx context.Context) error {
	name := "redlock-demo/" + rand.Text()
	mutexes := make([]*redlock.Locker, demoWorkers)
	var clients []*redlock.Client
	defer func() { closeTogether(clients) }()
	for i := range mutexes {
		client, err := d.open()
		if err != nil {
			return err
		}
		clients = append(clients, client)
		mutexes[i] = client.Mutex(name)
	}
	if err := rehearse(ctx, mutexes[0]); err != nil {
		return err
	}
	d.screen.Linef(display.Heading, "%d workers each add 1 to a counter %d times: read it, pause, write it.", demoWorkers, demoTurns)

	var unguarded counter
	_ = inTurns(func(int) error { unguarded.increment(); return nil })
	d.screen.Line(display.Plain, "")
	d.screen.Line(display.Plain, "Without a lock:")
	d.screen.Line(display.Warning, unguarded.String())
	d.screen.Line(display.Plain, "")
	return d.runGuarded(ctx, mutexes)
}

// closeTogether saves time: each client gives the stopped nodes a second to take its releases.
func closeTogether(clients []*redlock.Client) {
	var closing sync.WaitGroup
	for _, client := range clients {
		closing.Go(func() { closeClient(client) })
	}
	closing.Wait()
}

func (d *demo) runGuarded(ctx context.Context, mutexes []*redlock.Locker) error {
	where := "your nodes"
	if len(d.embedded) > 0 {
		where = display.Count(len(d.embedded), "embedded node")
	}
	d.screen.Linef(display.Plain, "With a lock on %s:", where)
	var guarded counter
	waits := make([][]time.Duration, demoWorkers)
	start := time.Now()
	err := inTurns(func(worker int) error {
		ctx, cancel := context.WithTimeout(ctx, demoPatience)
		defer cancel()
		asked := time.Now()
		return mutexes[worker].Do(ctx, func(context.Context) error {
			waits[worker] = append(waits[worker], time.Since(asked))
			if guarded.increment() == demoIncrements/2 {
				d.stopNodes()
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	if guarded.value.Load() != demoIncrements || guarded.overlaps.Load() > 0 {
		d.screen.Line(display.Bad, guarded.String())
		return exitError{exitFailure, errors.New("the lock did not keep the workers apart")}
	}
	d.screen.Line(display.Good, guarded.String())
	wait := latency.Of(slices.Concat(waits...))
	d.screen.Linef(display.Plain, "  %d turns took %s; the median wait was %s, and the longest %s", wait.Count(),
		display.Duration(time.Since(start)), display.Duration(wait.Percentile(50)), display.Duration(wait.Percentile(100)))
	return d.screen.Err()
}

func (d *demo) stopNodes() {
	if len(d.embedded) == 0 {
		return
	}
	for _, node := range d.embedded[:demoFailures] {
		node.Stop()
	}
	d.screen.Linef(display.Plain, "  halfway: stopped %d of the %d nodes", demoFailures, len(d.embedded))
}

// inTurns has each worker do all its turns, and returns one of their errors.
func inTurns(turn func(worker int) error) error {
	errs := make([]error, demoWorkers)
	var workers sync.WaitGroup
	for worker := range demoWorkers {
		workers.Go(func() {
			for i := 0; i < demoTurns && errs[worker] == nil; i++ {
				errs[worker] = turn(worker)
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

// A counter is atomic in each read and write, but not across the two.
type counter struct{ value, inside, overlaps atomic.Int64 }

func (c *counter) increment() int64 {
	if c.inside.Add(1) > 1 {
		c.overlaps.Add(1)
	}
	defer c.inside.Add(-1)
	next := c.value.Load() + 1
	time.Sleep(time.Millisecond)
	c.value.Store(next)
	return next
}

func (c *counter) String() string {
	return fmt.Sprintf("  the counter reached %d of %d, with %s", c.value.Load(), demoIncrements, display.Count(int(c.overlaps.Load()), "overlap"))
}
