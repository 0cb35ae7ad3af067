package redlock

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/vote"
)

// mostRemovals bounds the tries at a lock that changes hands meanwhile.
const mostRemovals = 3

var (
	errForeign   = errors.New("another library's key is left alone")
	errUnremoved = errors.New("its holder could not be removed from a quorum; it changes hands too fast, or the key is no lock")
)

// Break takes a lock away from its holders, and returns who they were. They learn of it at
// their next renewal, and nobody enters before their leases would have ended; a call of
// their own client that is passed the lock in the next 5 ms loses it too. Another library's
// lock is left alone, with [ErrTaken]. After an error the holders may have lost the lock all
// the same.
func (c *Client) Break(ctx context.Context, name string) (Status, error) {
	return c.removeHolders(ctx, name, func(claim store.Claim, holders []*sighting) error {
		if slices.ContainsFunc(holders, func(s *sighting) bool { return s.Foreign }) {
			return newError(ErrTaken, errForeign, name)
		}
		rounds := make([]*quorum.Round, len(holders))
		for i, s := range holders {
			rounds[i] = c.group.AskAll(claim.Break(s.value), quorum.ForEveryAnswer)
		}
		if err := c.awaitAll(ctx, name, rounds); err != nil {
			return err
		}
		// Where the holder has not renewed lately the marker would expire early, and the
		// holder could put its copy back. So each marker gets the life of the longest.
		for i, round := range rounds {
			longest := time.Millisecond
			for node := range round.Tally.Yes.Nodes() {
				longest = max(longest, round.Answer(node).Life())
			}
			rounds[i] = c.group.AskAll(claim.Renew(store.Broken(holders[i].value), longest), quorum.ForEveryAnswer)
		}
		return c.awaitAll(ctx, name, rounds)
	})
}

// UnsafeDelete frees a lock at once, even another library's, and returns who held
// it. They may still be working when the next holder enters; [Client.Break] is the safe way.
func (c *Client) UnsafeDelete(ctx context.Context, name string) (Status, error) {
	return c.removeHolders(ctx, name, func(claim store.Claim, holders []*sighting) error {
		var rounds []*quorum.Round
		remove := func(value string, seenOn vote.Set) {
			rounds = append(rounds, c.group.Release(claim.Release(value, "", 0), seenOn, quorum.ForEveryAnswer, c.now()))
		}
		for _, s := range holders {
			if remove(s.value, s.intact); s.broken != 0 {
				remove(store.Broken(s.value), s.broken)
			}
		}
		return c.awaitAll(ctx, name, rounds)
	})
}

// removeHolders looks who holds a lock, and calls remove on some of them at a time.
// It starts again if that finds that the lock has changed hands.
func (c *Client) removeHolders(ctx context.Context, name string, remove func(store.Claim, []*sighting) error) (Status, error) {
	for range mostRemovals {
		found, err := c.inspect(ctx, name)
		for holders := range slices.Chunk(found.sightings, roundsAtOnce) {
			if err = remove(found.claim, holders); err != nil {
				break
			}
		}
		if err == nil {
			return found.Status, nil
		}
		if !errors.Is(err, errUnremoved) {
			return Status{}, err
		}
	}
	return Status{}, newError(ErrTaken, errUnremoved, name)
}

// awaitAll returns nil if every round is won.
func (c *Client) awaitAll(ctx context.Context, name string, rounds []*quorum.Round) (err error) {
	for _, round := range rounds {
		switch round.Wait(ctx).Outcome {
		case vote.Won:
		case vote.Refused:
			err = errUnremoved
		default:
			return c.noQuorum(ctx, round, name)
		}
	}
	return err
}
