package main

import (
	"time"
)

func slowNode(b *bench) error {
	const slowness, slowSuffix = 150 * time.Millisecond, ", first node slow"
	fleet, err := b.fleet(5)
	if err != nil {
		return err
	}
	first, err := startLinks(fleet.Addrs()[:1], 0)
	b.atEnd(first.close)
	if err != nil {
		return err
	}
	nodes := append(first.addresses(), fleet.Addrs()[1:]...)
	var pairs []trial
	for _, c := range []contender{sequential, parallel, redsyncFailFast[0]} {
		round := func(delay time.Duration) func() (sample, error) {
			return func() (sample, error) {
				first[0].SetLatency(delay / 2)
				return withClients(c, nodes, 1, func(clients []client) (sample, error) {
					b.warmUp(1, clients[0].cycle)
					time.Sleep(4 * delay) // Until its connection is up, the node is merely absent.
					return drive(1, 2*b.round, clients[0].wholeCycle), nil
				})
			}
		}
		pairs = append(pairs, trial{c.name, round(0)}, trial{c.name + slowSuffix, round(slowness)})
	}
	all, err := b.alternate("slow node", pairs)
	if err != nil {
		return err
	}
	b.say("The first of five nodes is behind a proxy, which adds nothing or %v to its round trip.", slowness)
	b.results("1 goroutine", all, rateColumn, latencyColumn("p90", 0.9), latencyColumn("slowest cycle", 1), errorsColumn)
	b.atMost("p90 with the slow node, less that without", max(0, all.named(sequential.name+slowSuffix).latency(0.9)-all.named(sequential.name).latency(0.9)), 0.002, seconds)
	return nil
}
