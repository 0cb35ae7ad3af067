package main

import (
	"time"
)

func fairness(b *bench) error {
	fleet, err := b.fleet(5)
	if err != nil {
		return err
	}
	all, err := b.alternate("fairness", trials(waiters, func(c contender) (sample, error) {
		return withClients(c, fleet.Addrs(), 16, func(clients []client) (sample, error) {
			return takeTurns(clients, 1, 2*time.Millisecond, waitingRounds*b.round), nil
		})
	}))
	if err != nil {
		return err
	}
	b.say("Five nodes. Each client holds the lock for 2 ms, and asks again at once, for %v a round.", waitingRounds*b.round)
	b.results("16 clients", all, turnsColumn, shareColumn, latencyColumn("median wait", 0.5), latencyColumn("worst wait", 1), errorsColumn)
	us := all.named(sequential.name)
	b.atLeast("least share ÷ mean share", shareColumn.figure(us), 0.9, times)
	b.atMost("worst wait", us.latency(1), 0.150, seconds)
	b.atLeast("turns a second ÷ the faster redsync's", us.rate()/all.startingWith(redsyncName).fastest().rate(), 0.85, times)
	return nil
}
