package quorum_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/embedded"
	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/vote"
)

var take = store.NewClaim(store.Exclusive, "a").Take("value", time.Minute, store.Last)

func takeNow() quorum.Terms { return quorum.Terms{Question: take, Start: clock.Real{}.Now()} }

func nodeSet(indexes ...int) (set vote.Set) {
	for _, i := range indexes {
		set |= vote.Of(i)
	}
	return set
}

// withFive sets up five nodes by their letters: t has the key taken, f is frozen, s is stopped, and any other is healthy.
func withFive(t *testing.T, letters string, test func(*testing.T, *quorum.Group, []*embedded.Node)) {
	synctest.Test(t, func(t *testing.T) {
		group, nodes := connect(t, "a", "b", "c", "d", "e")
		for i, letter := range letters {
			switch letter {
			case 't':
				_, err := nodes[i].Do("SET", "a", "rival")
				require.NoError(t, err)
			case 'f':
				nodes[i].Freeze()
			case 's':
				nodes[i].Stop()
			}
		}
		synctest.Wait()
		test(t, group, nodes)
	})
}

func TestAGrantAsksNoMoreNodesThanItNeedsAndEndsWhenItIsDecided(t *testing.T) {
	const late, silent = 5 * time.Millisecond, 100 * time.Millisecond
	for _, c := range []struct {
		nodes    string
		fanout   quorum.Fanout
		patience quorum.Patience
		outcome  vote.Outcome
		sent     vote.Set
		took     time.Duration
	}{
		{".....", quorum.OneByOne, quorum.UntilDecided, vote.Won, nodeSet(0, 1, 2), 0},
		{".....", quorum.AQuorum, quorum.UntilDecided, vote.Won, nodeSet(0, 1, 2), 0},
		{".....", quorum.AllAtOnce, quorum.UntilDecided, vote.Won, vote.All(5), 0},
		{"t....", quorum.OneByOne, quorum.UntilDecided, vote.Won, vote.All(4), 0},
		{"ttt..", quorum.OneByOne, quorum.UntilDecided, vote.Refused, nodeSet(0, 1, 2), 0},
		{"s....", quorum.OneByOne, quorum.UntilDecided, vote.Won, nodeSet(1, 2, 3), 0},
		{"sss..", quorum.OneByOne, quorum.UntilDecided, vote.NoQuorum, nodeSet(3, 4), 0},
		{"ff...", quorum.OneByOne, quorum.UntilDecided, vote.Won, vote.All(5), 2 * late},
		{"ff...", quorum.AQuorum, quorum.UntilDecided, vote.Won, vote.All(5), late},
		{"fff..", quorum.AllAtOnce, quorum.UntilDecided, vote.NoQuorum, vote.All(5), vote.Limit},
		{"ftt..", quorum.AllAtOnce, quorum.UntilDecided, vote.Refused, vote.All(5), late + silent},
		{"ftt..", quorum.AllAtOnce, quorum.ForSilentNodes, vote.Refused, vote.All(5), vote.Limit},
		{"f....", quorum.AllAtOnce, quorum.ForEveryAnswer, vote.Won, vote.All(5), late + 5*silent},
	} {
		withFive(t, c.nodes, func(t *testing.T, group *quorum.Group, _ []*embedded.Node) {
			terms := takeNow()
			terms.Patience = c.patience
			round := group.Grant(terms, c.fanout).Wait(t.Context())
			assert.Equal(t, c.outcome, round.Outcome, "%+v", c)
			assert.Equal(t, c.sent, round.Sent, "%+v", c)
			assert.InDelta(t, c.took, time.Since(terms.Start.Mono), float64(time.Microsecond), "%+v", c)
		})
	}
}

func TestAnAnswerAfterTheEndIsHeardAndNotCounted(t *testing.T) {
	withFive(t, "f....", func(t *testing.T, group *quorum.Group, nodes []*embedded.Node) {
		var heard, decisions atomic.Int32
		terms := takeNow()
		terms.Heard = func(quorum.Ballot) { heard.Add(1) }
		round := group.Renew(terms, func(*quorum.Round) { decisions.Add(1) }).Wait(t.Context())
		nodes[0].Thaw()
		synctest.Wait()
		assert.EqualValues(t, 5, heard.Load())
		assert.EqualValues(t, 1, decisions.Load())
		assert.False(t, round.Tally.Yes.Has(0))
	})
}

func TestACallerThatGivesUpStopsTheRound(t *testing.T) {
	withFive(t, "f....", func(t *testing.T, group *quorum.Group, nodes []*embedded.Node) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		round := group.Grant(takeNow(), quorum.OneByOne).Wait(ctx)
		nodes[0].Thaw()
		time.Sleep(time.Second)
		assert.Equal(t, vote.Pending, round.Outcome)
		assert.Equal(t, nodeSet(0), round.Sent)
	})
}

func TestAYoungNodesRefusalCountsAndItsYesDoesNot(t *testing.T) {
	withFive(t, "", func(t *testing.T, group *quorum.Group, nodes []*embedded.Node) {
		nodes[0].Restart()
		nodes[1].Restart()
		time.Sleep(time.Second)
		_, err := nodes[1].Do("SET", "a", "rival")
		require.NoError(t, err)
		terms := takeNow()
		terms.MinAge, terms.Patience = time.Minute, quorum.ForEveryAnswer
		tally := group.Grant(terms, quorum.AllAtOnce).Wait(t.Context()).Tally
		assert.Equal(t, []vote.Set{nodeSet(0), nodeSet(1), nodeSet(2, 3, 4)}, []vote.Set{tally.Failed, tally.No, tally.Yes})
	})
}
