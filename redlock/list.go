package redlock

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/vote"
)

// roundsAtOnce is how many rounds one call keeps open, so that it does not crowd out the locks.
const roundsAtOnce = 256

// List returns the locks that are held or waited for and whose names start with
// prefix, sorted by name. It scans a quorum of the nodes, so it takes time in
// proportion to all their keys. Other libraries' locks look like any other
// string, and are left out.
func (c *Client) List(ctx context.Context, prefix string) ([]Status, error) {
	if len(prefix) > maxNameBytes {
		return nil, invalidf("the prefix is over %d bytes", maxNameBytes)
	}
	keys, err := c.scanQuorum(ctx, c.config.prefix+prefix)
	if err != nil {
		return nil, err
	}
	var locks []Status
	for window := range slices.Chunk(keys, roundsAtOnce) {
		rounds := make([]*quorum.Round, len(window))
		for i, key := range window {
			rounds[i] = c.group.AskAll(store.Inspect(key), quorum.ForEveryAnswer)
		}
		for i, round := range rounds {
			round.Wait(ctx)
			s, err := c.readInspection(ctx, strings.TrimPrefix(window[i], c.config.prefix), round)
			if err != nil {
				return nil, err
			}
			if s.Mode != Free || s.Waiters > 0 {
				locks = append(locks, s.Status)
			}
		}
	}
	return locks, nil
}

// scanQuorum returns the keys of our locks, sorted. Each held one is on some node of any quorum.
func (c *Client) scanQuorum(ctx context.Context, prefix string) ([]string, error) {
	if err := c.check(ctx); err != nil {
		return nil, err
	}
	quickest := c.group.AskAll(store.FilterLocks(nil), quorum.UntilDecided).Wait(ctx)
	if quickest.Outcome != vote.Won {
		return nil, c.failure(ctx, quickest, newError(ErrNoQuorum, quickest.Shortfall()))
	}
	keys, errs := make([][]string, c.group.Majority().Size()), make([]error, c.group.Majority().Size())
	var scans sync.WaitGroup
	for node := range quickest.Tally.Yes.Nodes() {
		scans.Go(func() {
			if keys[node], errs[node] = c.scan(ctx, node, prefix); errs[node] != nil {
				errs[node] = fmt.Errorf("%w: %s failed during the scan: %s", ErrNoQuorum, c.group.Address(node), errs[node].Error())
			}
		})
	}
	scans.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, cmp.Or(c.check(ctx), err)
	}
	all := slices.Concat(keys...)
	slices.Sort(all)
	return slices.Compact(all), nil
}

func (c *Client) scan(ctx context.Context, node int, prefix string) (locks []string, err error) {
	for keys, err := range c.group.Scan(ctx, node, prefix, "") {
		if err != nil {
			return nil, err
		}
		if len(keys) == 0 {
			continue
		}
		filter := store.FilterLocks(keys)
		answer, err := filter.Read(c.group.Link(node).Do(ctx, &filter.Command))
		if err != nil {
			return nil, err
		}
		for _, key := range answer.Keys() {
			locks = append(locks, c.group.Link(node).ClientKey(key))
		}
	}
	return locks, nil
}
