package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

const (
	listedLocks  = 100
	listedPrefix = "listed/"
)

func listAmong(fewer, more int) func(*bench) error {
	return func(b *bench) error {
		var listings, scans []trial
		for _, keys := range []int{fewer, more} {
			fleet, err := crowdedFleet(b, keys)
			if err != nil {
				return err
			}
			listings = append(listings, trial{plural(keys, "key"), func() (sample, error) { return timeList(b, fleet) }})
			scans = append(scans, trial{plural(keys, "key") + ", bare SCAN of one node", func() (sample, error) { return timeScan(b, fleet[0]) }})
		}
		all, err := b.alternate("List", append(listings, scans...))
		if err != nil {
			return err
		}
		b.say("List finds %d locks on five nodes, each of which has this many other keys.", listedLocks)
		b.results("List among", all, latencyColumn("median", 0.5), column{"bytes allocated", count, result.bytes}, errorsColumn)
		small, large := all.named(listings[0].name), all.named(listings[1].name)
		b.say("A bare SCAN takes %s as long among the %s.", times(all.named(scans[1].name).latency(0.5)/all.named(scans[0].name).latency(0.5)), large.name)
		b.atMost("time, "+large.name+" ÷ "+small.name, large.latency(0.5)/small.latency(0.5), float64(more/fewer)*growthAllowance, times)
		return nil
	}
}

func crowdedFleet(b *bench, keys int) (servers.Fleet, error) {
	const (
		batch    = 10_000
		populate = `for i = ARGV[1] + 1, ARGV[2] + 0 do redis.call("SET", "other/" .. i, i) end`
	)
	fleet, err := b.fleet(5)
	if err != nil {
		return nil, err
	}
	err = fleet.Each(func(server *servers.Server) (err error) {
		for made := 0; made < keys && err == nil; made += batch {
			_, err = server.Do("EVAL", populate, 0, made, min(made+batch, keys))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return fleet, occupy(fleet, listedLocks, func(c *redlock.Client, i int) *redlock.Locker { return c.Mutex(fmt.Sprint(listedPrefix, i)) })
}

func timeScan(b *bench, server *servers.Server) (sample, error) {
	conn, err := server.Dial()
	if err != nil {
		return sample{}, err
	}
	defer conn.Close()
	return drive(1, b.round, func(context.Context, int) (time.Duration, error) {
		return timed(func() error {
			for cursor, more := "0", true; more; more = cursor != "0" {
				page, err := redis.Values(conn.Do("SCAN", cursor, "MATCH", listedPrefix+"*", "COUNT", 1000))
				if err := errors.Join(err, errorOf(redis.Scan(page, &cursor))); err != nil {
					return err
				}
			}
			return nil
		})
	}), nil
}

func timeList(b *bench, fleet servers.Fleet) (sample, error) {
	c, err := redlock.Open(fleet.Addrs())
	if err != nil {
		return sample{}, err
	}
	defer c.Close()
	if _, err := c.Health(context.Background()); err != nil {
		return sample{}, err
	}
	return drive(1, b.round, func(ctx context.Context, _ int) (time.Duration, error) {
		return timed(func() error {
			found, err := c.List(ctx, listedPrefix)
			if err == nil && len(found) != listedLocks {
				return fmt.Errorf("found %d locks of %d", len(found), listedLocks)
			}
			return err
		})
	}), nil
}
