//go:build unix

package faultrun

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
)

// A chance is one goroutine's source of choices.
type chance struct{ *rand.Rand }

func fork(seeds *rand.Rand) chance { return chance{rand.New(rand.NewPCG(seeds.Uint64(), 0))} }

func (c chance) oneIn(n int) bool { return c.IntN(n) == 0 }

func (c chance) upTo(limit time.Duration) time.Duration { return time.Duration(c.Int64N(int64(limit))) }

// rest sleeps for up to limit, and reports whether ctx is still alive.
func (c chance) rest(ctx context.Context, limit time.Duration) bool {
	return timing.Sleep(ctx, clock.Real{}, c.upTo(limit), nil) == nil
}

// some returns from least to most of the items, in any order.
func (c chance) some[S ~[]T, T any](items S, least, most int) (chosen S) {
	for _, i := range c.Perm(len(items))[:least+c.IntN(most-least+1)] {
		chosen = append(chosen, items[i])
	}
	return chosen
}

func (c chance) shuffled[T any](items []T) []T { return c.some(items, len(items), len(items)) }

func (c chance) oneOf[T any](items ...T) T { return items[c.IntN(len(items))] }
