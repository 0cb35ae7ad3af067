package main

import (
	"slices"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// rollOut has redsync's clients and ours wait for one name.
func rollOut(b *bench) error {
	const each = 4
	fleet, err := b.fleet(5)
	if err != nil {
		return err
	}
	polling := ours("go-redlock WithPolling", lockMutex, redlock.WithPolling())
	all, err := b.alternate("roll-out", trials([]contender{sequential, polling}, func(c contender) (sample, error) {
		return withClients(redsyncDefault, fleet.Addrs(), each, func(theirs []client) (sample, error) {
			return withClients(c, fleet.Addrs(), each, func(mine []client) (sample, error) {
				return takeTurns(slices.Concat(theirs, mine), 1, 2*time.Millisecond, 4*waitingRounds*b.round), nil
			})
		})
	}))
	if err != nil {
		return err
	}
	lesserShare := func(r result) float64 {
		theirs, total := 0, 0
		for _, s := range r.samples {
			theirs, total = theirs+sum(s.turns[:each]), total+sum(s.turns)
		}
		return 2 * float64(min(theirs, total-theirs)) / float64(total)
	}
	b.say("Five nodes, four redsync clients and four of ours. Each holds the lock for 2 ms, and asks again at once.")
	b.results("beside redsync", all, turnsColumn, column{"the lesser side's turns ÷ half", times, lesserShare}, errorsColumn)
	b.atLeast("the lesser side's turns ÷ half of all, with WithPolling", lesserShare(all.named(polling.name)), 0.5, times)
	return nil
}
