package redlock_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// split gives two rivals two nodes each for a while, which leaves the first node free.
func (r *rig) split(key string, life time.Duration) {
	for i, node := range r.nodes[1:] {
		require.NoError(r, errorOf(node.Do("SET", key, fmt.Sprint("rival", i%2), "PX", life.Milliseconds())))
	}
}

// withLastingSplit has a split that never ends, and a Parallel caller that is far from all nodes but the free one.
func withLastingSplit(t *testing.T, lag time.Duration, test func(r *rig, tryLock func() (tries, votes []redlock.Event))) {
	withClient(t, func(r *rig, _ *redlock.Client) {
		j := new(journal)
		pools, links := r.laggingPools(lag, everyNode...)
		links.set(time.Millisecond, 0)
		mutex := r.clientOf(pools, redlock.WithObserver(j.observe)).Mutex("a", redlock.WithFanout(redlock.Parallel))
		r.pass(2 * time.Second)
		r.unlock(r.lock(mutex))
		r.pass(time.Second)
		r.split("a", time.Hour)
		test(r, func() (tries, votes []redlock.Event) {
			earlierTries, earlierVotes := len(j.of(redlock.EventAcquire)), len(j.of(redlock.EventVote))
			assertOnly(r.T, r.try(mutex), redlock.ErrTaken)
			r.pass(time.Second)
			tries = j.of(redlock.EventAcquire)[earlierTries:]
			require.Greater(r, len(tries), 1)
			return tries, j.of(redlock.EventVote)[earlierVotes:]
		})
	})
}

func TestAParallelVoteThatIsSplitIsTriedAgainInSequence(t *testing.T) {
	withLastingSplit(t, 10*time.Millisecond, func(r *rig, tryLock func() (tries, votes []redlock.Event)) {
		tries, votes := tryLock()
		askedAtOnce := func(try redlock.Event) []redlock.Event {
			return slices.DeleteFunc(slices.Clone(votes), func(vote redlock.Event) bool { return !vote.Start.Equal(try.Start) })
		}
		assert.Len(r, askedAtOnce(tries[0]), len(majority))
		assert.Len(r, askedAtOnce(tries[1]), 1)
	})
}

func TestASplitVoteIsTriedAgainFourTimesHoweverSlowTheLinks(t *testing.T) {
	withLastingSplit(t, 200*time.Millisecond, func(r *rig, tryLock func() (tries, votes []redlock.Event)) {
		tries, _ := tryLock()
		assert.Len(r, tries, 1+4)
	})
}

// Rivals whose pauses are much shorter than a round trip would meet again.
func TestThePauseAfterASplitGrowsWithTheRoundTrip(t *testing.T) {
	withLastingSplit(t, 100*time.Millisecond, func(r *rig, tryLock func() (tries, votes []redlock.Event)) {
		var pauses []float64 // as shares of the try before
		for range 30 {
			tries, _ := tryLock()
			pause := tries[1].Start.Sub(tries[0].Start) - tries[0].Duration
			pauses = append(pauses, pause.Seconds()/tries[0].Duration.Seconds())
		}
		assert.Greater(r, slices.Max(pauses), 0.5)
		assert.Less(r, slices.Min(pauses), 0.5, "the pause is random")
	})
}

// The rivals may all have missed their own grants too, and left.
func TestATryLockWhoseGrantIsOvertakenByRefusalsStaysInTheSplit(t *testing.T) {
	withRig(t, func(r *rig) {
		c, links := r.laggingClient(0)
		links.set(time.Millisecond, 0)
		r.split("a", 2*time.Millisecond)
		require.NoError(r, r.try(c.Mutex("a", redlock.WithFanout(redlock.Parallel))))
	})
}

func TestOneOfSeveralDistantCallersWinsASplitVote(t *testing.T) {
	withClient(t, func(r *rig, _ *redlock.Client) {
		chance := rand.New(rand.NewPCG(1, 2))
		var clients []*redlock.Client
		for range 6 {
			// The links are slow from the start: a node that has just slowed down passes for silent.
			pools, links := r.laggingPools(0)
			for node := range r.nodes {
				links.set(150*time.Millisecond+time.Duration(chance.IntN(50))*time.Millisecond, node)
			}
			clients = append(clients, r.clientOf(pools))
		}
		r.pass(2 * time.Second)
		for race := range 3 {
			var (
				calls   sync.WaitGroup
				winners atomic.Int32
			)
			for _, c := range clients {
				calls.Go(func() {
					if errorOf(c.Mutex(fmt.Sprint(race), redlock.WithFanout(redlock.Parallel), redlock.WithoutRenewal()).TryLock(r.Context())) == nil {
						winners.Add(1)
					}
				})
			}
			calls.Wait()
			assert.EqualValues(r, 1, winners.Load(), "race %d", race)
			r.pass(time.Second)
		}
	})
}
