package main

import (
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/goredlock/go-redlock/integration/proxy"
)

// links are one client's proxies, one for each node.
type links []*proxy.Proxy

// startLinks returns what it has started, even with an error.
func startLinks(nodes []string, roundTrip time.Duration) (all links, err error) {
	for _, node := range nodes {
		link, err := proxy.Start(node)
		if err != nil {
			return all, err
		}
		link.SetLatency(roundTrip / 2)
		all = append(all, link)
	}
	return all, nil
}

func (all links) addresses() (addresses []string) {
	for _, link := range all {
		addresses = append(addresses, link.Addr())
	}
	return addresses
}

func (all links) close() (err error) {
	for _, link := range all {
		err = errors.Join(err, link.Close())
	}
	return err
}

// disturb cuts or slows one link every 50 ms, for 300 ms, until it is told to stop. A seed gives the same faults.
func (all links) disturb(seed uint64) (stop func()) {
	const every, lasting, slowest = 50 * time.Millisecond, 300 * time.Millisecond, 800 * time.Millisecond
	var faults sync.WaitGroup
	dice, ticker, stopped := rand.New(rand.NewPCG(seed, 0)), time.NewTicker(every), make(chan struct{})
	faults.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			link := all[dice.IntN(len(all))]
			if dice.IntN(2) == 0 {
				link.Apply(proxy.Cut | proxy.DropRequests | proxy.DropReplies)
			} else {
				link.SetLatency(time.Duration(dice.Int64N(int64(slowest / 2))))
			}
			faults.Go(func() {
				time.Sleep(lasting)
				link.SetLatency(0)
				link.Heal()
			})
		}
	})
	return func() {
		close(stopped)
		faults.Wait()
	}
}
