package main

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/redlock"
)

const (
	oneWay     = 10 * time.Millisecond
	pingTrial  = "one PING"
	fenceTrial = "go-redlock Fence alone"
)

func distance(b *bench) error {
	fleet, err := b.fleet(5)
	if err != nil {
		return err
	}
	route, err := startLinks(fleet.Addrs(), 2*oneWay)
	b.atEnd(route.close)
	if err != nil {
		return err
	}
	nodes := route.addresses()
	contenders := slices.Concat([]contender{sequential, parallel}, redsyncPlain[:1], redsyncFailFast[:1])
	cycles := trials(contenders, func(c contender) (sample, error) {
		return withClients(c, nodes, 1, func(clients []client) (sample, error) {
			return b.measure(nil, 1, clients[0].wholeCycle)
		})
	})
	all, err := b.alternate("20 ms away", append(cycles,
		trial{fenceTrial, func() (sample, error) { return timeFence(b, nodes) }},
		trial{pingTrial, func() (sample, error) { return timePing(b, nodes[0]) }}))
	if err != nil {
		return err
	}
	roundTrips := func(r result) float64 { return r.latency(0.5) / all.named(pingTrial).latency(0.5) }
	b.say("Five nodes behind proxies that delay each direction by %v. One goroutine locks and unlocks.", oneWay)
	b.results("20 ms away", all, latencyColumn("median", 0.5), column{"round trips", tenths, roundTrips}, errorsColumn)
	b.atMost("round trips a cycle, sequential", math.Round(roundTrips(all.named(sequential.name))), 4, count)
	b.atMost("round trips a cycle, parallel", math.Round(roundTrips(all.named(parallel.name))), 2, count)
	b.atMost("round trips a Fence", math.Round(roundTrips(all.named(fenceTrial))), 1, count)
	return nil
}

func timeFence(b *bench, nodes []string) (sample, error) {
	c, err := redlock.Open(nodes)
	if err != nil {
		return sample{}, err
	}
	defer c.Close()
	return b.measure(nil, 1, func(ctx context.Context, _ int) (time.Duration, error) {
		lease, err := c.Mutex(freshName()).Lock(ctx)
		if err != nil {
			return 0, err
		}
		took, err := timed(func() error { return errorOf(lease.Fence(ctx)) })
		return took, errors.Join(err, lease.Unlock(ctx))
	})
}

func timePing(b *bench, node string) (sample, error) {
	conn, err := redis.Dial("tcp", node)
	if err != nil {
		return sample{}, err
	}
	defer conn.Close()
	return b.measure(nil, 1, func(context.Context, int) (time.Duration, error) {
		return timed(func() error { return errorOf(conn.Do("PING")) })
	})
}
