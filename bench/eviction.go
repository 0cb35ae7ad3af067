package main

import (
	"context"
	"log"
	"math"
	"time"

	"github.com/go-redsync/redsync/v4"

	"github.com/goredlock/go-redlock/integration/eviction"
)

// The suite's workers are copies of this program.
func init() { eviction.Serve(redsyncOnCache) }

func redsyncOnCache(node string) (eviction.Lock, error) {
	polling := redsyncOn("", redigoDriver,
		redsync.WithExpiry(eviction.TTL), redsync.WithTries(math.MaxInt), redsync.WithRetryDelay(50*time.Millisecond))
	c, err := polling.open([]string{node})
	return func(ctx context.Context, name string) (func(context.Context) error, error) {
		lock, err := c.lock(ctx, name)
		return lock.Unlock, err
	}, err
}

// evicting takes -only to choose among the policies.
func evicting(b *bench) error {
	var (
		rows     [][]string
		overlaps int
	)
	for _, policy := range eviction.Policies {
		if !b.selected(policy) {
			continue
		}
		log.Println(policy)
		result, err := eviction.Run(context.Background(), policy, time.Minute)
		if err != nil {
			return err
		}
		ours, theirs := result.Ours.Judge(), result.Theirs.Judge()
		row := []string{policy, count(result.EvictionRate)}
		for _, figure := range []int{
			result.LocksEvicted, ours.Grants, ours.Overlaps, ours.Losses, result.Mutexes().Judge().Losses, result.TablePeak,
			theirs.Grants, theirs.Overlaps,
		} {
			row = append(row, count(float64(figure)))
		}
		rows, overlaps = append(rows, row), overlaps+ours.Overlaps
	}
	b.say("Three processes contend for a minute on one server at maxmemory: with go-redlock for every type of lock, " +
		"and with redsync, at the same time, for eight mutexes.")
	b.table([]string{
		"policy", "evictions/s", "our locks evicted", "grants", "overlaps", "leases lost", "mutexes lost", "table's peak",
		"redsync's grants", "redsync's overlaps",
	}, rows)
	b.atMost("go-redlock: overlaps", float64(overlaps), 0, count)
	return nil
}
