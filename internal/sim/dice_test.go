package sim

import (
	"math/rand/v2"
	"slices"
	"time"
)

// A dice makes one goroutine's random choices.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, seed))} }

// fork returns a dice for another goroutine.
func (d dice) fork() dice { return newDice(d.Uint64()) }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)+1))
}

// upTo is as likely to be tiny as to be of the order of most, since races need both.
func (d dice) upTo(most time.Duration) time.Duration {
	return d.between(0, most/d.pick[time.Duration](1, 1, 10, 100))
}

func (d dice) shuffled[T any](items []T) []T {
	items = slices.Clone(items)
	d.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func (d dice) pick[T any](choices ...T) T { return choices[d.IntN(len(choices))] }
