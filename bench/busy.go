package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

const shortHold = 50 * time.Microsecond

// A contest is some clients that take turns at one name.
type contest struct {
	clients, goroutines int
	hold                time.Duration
	// away is every client's round trip to the nodes, and firstAway the first client's if it differs.
	away, firstAway time.Duration
	badLinks        bool
}

func (c contest) String() string {
	text := fmt.Sprintf("%s × %d, hold %v", plural(c.clients, "client"), c.goroutines, c.hold)
	switch {
	case c.badLinks:
		return text + ", bad links"
	case c.firstAway > 0:
		return fmt.Sprintf("%s, one %v away", text, c.firstAway)
	case c.away > 0:
		return fmt.Sprintf("%s, %v away", text, c.away)
	}
	return text
}

// run gives each contender its rounds.
func (c contest) run(b *bench, nodes []string, contenders ...contender) (results, error) {
	length := waitingRounds * b.round
	if c.badLinks || c.firstAway > 0 {
		length *= 2
	}
	rounds := map[string]uint64{}
	return b.alternate(c.String(), trials(contenders, func(who contender) (s sample, err error) {
		var opened closers
		defer func() { err = errors.Join(err, opened.close()) }()
		clients, every := make([]client, c.clients), links{}
		for i := range clients {
			var own links
			if own, clients[i], err = c.connect(i, who, nodes, &opened); err != nil {
				return s, err
			}
			every = append(every, own...)
		}
		if c.badLinks {
			rounds[who.name]++
			defer every.disturb(rounds[who.name])()
		}
		return takeTurns(clients, c.goroutines, c.hold, length), nil
	}))
}

func (c contest) connect(i int, who contender, nodes []string, opened *closers) (own links, _ client, err error) {
	away := c.away
	if i == 0 {
		away = max(away, c.firstAway)
	}
	if away > 0 || c.badLinks {
		if own, err = startLinks(nodes, away); err != nil {
			return nil, client{}, errors.Join(err, own.close())
		}
		*opened = append(*opened, own.close)
		who = who.through(own.addresses())
	}
	connected, err := who.open(nodes)
	if err == nil {
		*opened = slices.Insert(*opened, 0, connected.close) // It has releases to finish before its links close.
	}
	return own, connected, err
}

func busy(b *bench) error {
	fleet, err := b.fleet(5)
	if err != nil {
		return err
	}
	b.say("Five nodes. Each goroutine works for %v under the lock, and asks again at once. With bad links, "+
		"every 50 ms one of the 30 is cut, or slowed by up to 800 ms, for 300 ms.", shortHold)
	for _, target := range []struct {
		contest
		ratio, share float64
	}{
		{contest{clients: 4, goroutines: 16}, 3, 0.9},
		{contest{clients: 4, goroutines: 16, away: time.Millisecond}, 20, 0.9},
		{contest{clients: 8, goroutines: 1, away: time.Millisecond}, 0.75, 0.9},
		{contest{clients: 6, goroutines: 1, badLinks: true}, 1, 0},
		{contest{clients: 6, goroutines: 1, firstAway: 100 * time.Millisecond}, 0.3, 0},
	} {
		target.hold = shortHold
		all, err := target.run(b, fleet.Addrs(), append([]contender{sequential}, redsyncWaiting...)...)
		if err != nil {
			return err
		}
		us, title, relative := all.named(sequential.name), target.String(), relativeColumn("÷ fastest redsync", all.startingWith(redsyncName).fastest())
		b.results(title, all, turnsColumn, relative, shareColumn, changesColumn, latencyColumn("worst wait", 1), errorsColumn)
		b.atLeast(title+": ÷ fastest redsync", relative.figure(us), target.ratio, times)
		if target.share > 0 {
			b.atLeast(title+": least share ÷ mean", shareColumn.figure(us), target.share, times)
		}
		if target.firstAway > 0 {
			b.atMost(title+": worst wait", us.latency(1), 2, seconds)
		}
	}
	return nil
}

func busyRange(b *bench) error {
	const ms = time.Millisecond
	fleet, err := b.fleet(5)
	if err != nil {
		return err
	}
	var all results
	peers := map[string]result{}
	for _, c := range []contest{
		{clients: 1, goroutines: 2, hold: shortHold}, {clients: 1, goroutines: 64},
		{clients: 2, goroutines: 1, hold: shortHold}, {clients: 8, goroutines: 1}, {clients: 64, goroutines: 1, hold: shortHold},
		{clients: 16, goroutines: 4, hold: ms}, {clients: 4, goroutines: 4, hold: 20 * ms},
		{clients: 2, goroutines: 1, hold: ms, away: 5 * ms}, {clients: 3, goroutines: 2, hold: shortHold, away: 5 * ms},
		{clients: 4, goroutines: 16, hold: ms, away: 20 * ms}, {clients: 8, goroutines: 1, hold: 20 * ms, away: 20 * ms},
	} {
		one, err := c.run(b, fleet.Addrs(), sequential, redsyncDefault)
		if err != nil {
			return err
		}
		all, peers[c.String()] = append(all, result{c.String(), one.named(sequential.name).samples}), one.named(redsyncDefault.name)
	}
	b.say("Five nodes, beside %s.", redsyncDefault.name)
	b.results("clients × goroutines", all, turnsColumn,
		column{"÷ redsync", times, func(r result) float64 { return r.rate() / peers[r.name].rate() }}, shareColumn,
		column{"redsync's", times, func(r result) float64 { return shareColumn.figure(peers[r.name]) }},
		changesColumn, latencyColumn("worst wait", 1), errorsColumn)
	return nil
}

func busyKinds(b *bench) error {
	fleet, err := b.fleet(5)
	if err != nil {
		return err
	}
	cache, err := b.fleet(1, servers.WithArgs("--maxmemory", "1gb", "--maxmemory-policy", "volatile-lru"))
	if err != nil {
		return err
	}
	sharded, err := servers.StartCluster()
	if err != nil {
		return err
	}
	b.atEnd(sharded.Close)
	on := func(name string, nodes ...string) contender {
		return contender{name: name, open: func([]string) (client, error) { return sequential.open(nodes) }}
	}
	var calls atomic.Int64
	kinds := []contender{
		mutex, fenced,
		ours("one of 3 permits", func(ctx context.Context, c *redlock.Client, name string) (held, error) {
			return c.Semaphore(name, 3).Lock(ctx)
		}),
		ours("nine readers to a writer", func(ctx context.Context, c *redlock.Client, name string) (held, error) {
			if calls.Add(1)%10 == 0 {
				return c.RWMutex(name).Lock(ctx)
			}
			return c.RWMutex(name).Reader().Lock(ctx)
		}),
		on("mutex on one node", fleet[0].Addr()), on("mutex on one node that may evict", cache[0].Addr()), on("mutex on a cluster", sharded.URL()),
	}
	for _, c := range []contest{{clients: 4, goroutines: 16, hold: shortHold}, {clients: 8, goroutines: 1, hold: shortHold}} {
		all, err := c.run(b, fleet.Addrs(), kinds...)
		if err != nil {
			return err
		}
		b.results(c.String(), all, turnsColumn, relativeColumn("÷ mutex", all.named(mutex.name)), shareColumn, changesColumn, latencyColumn("worst wait", 1), errorsColumn)
	}
	return nil
}
