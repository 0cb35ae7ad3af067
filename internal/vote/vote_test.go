package vote

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A poll has a letter for each node: y(es), n(o), f(ailed), s(ilent), or ? for one that should answer soon.
type poll string

const letters = "ynfs?"

func (p poll) tally() Tally {
	t := Tally{Voters: Majority(len(p))}
	sets := [len(letters)]*Set{&t.Yes, &t.No, &t.Failed, &t.Silent, new(Set)}
	for node, letter := range p {
		*sets[strings.IndexRune(letters, letter)] |= Of(node)
	}
	return t
}

// naiveOutcome counts letters, and knows nothing of sets or quorums.
func (p poll) naiveOutcome() Outcome {
	mostAre := func(these string) bool {
		count := 0
		for _, letter := range these {
			count += strings.Count(string(p), string(letter))
		}
		return count > len(p)-count
	}
	switch {
	case mostAre("y"):
		return Won
	case !mostAre("yns?"):
		return NoQuorum
	case mostAre("yn") && !mostAre("y?"):
		return Refused
	}
	return Pending
}

// polls returns every poll of up to five nodes, and a seeded sample of the larger ones.
func polls() []poll {
	all := []poll{""}
	for i := 0; len(all[i]) < 5; i++ {
		for _, letter := range letters {
			all = append(all, all[i]+poll(letter))
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		// Two letters are favoured, so that many votes are close.
		favoured := strings.Repeat(string([]byte{letters[random.IntN(5)], letters[random.IntN(5)]}), 20) + letters
		p := make([]byte, 1+random.IntN(MaxNodes))
		for node := range p {
			p[node] = favoured[random.IntN(len(favoured))]
		}
		all = append(all, poll(p))
	}
	return all[1:]
}

func TestAVoteEndsAsSoonAsItIsDecided(t *testing.T) {
	for p, want := range map[poll]struct{ now, overdue Outcome }{
		"y":     {Won, NoQuorum},
		"n":     {Refused, Refused},
		"f":     {NoQuorum, NoQuorum},
		"y?":    {Pending, NoQuorum},
		"yynn":  {Refused, Refused},
		"yyy??": {Won, NoQuorum},
		"nnn??": {Refused, Refused},
		"fff??": {NoQuorum, NoQuorum},
		"yyfff": {NoQuorum, NoQuorum},
		"yynff": {Refused, Refused},
		"yynn?": {Pending, Refused},
		"yynns": {Refused, Refused},
		"yysss": {Pending, NoQuorum},
		"nnf??": {Pending, NoQuorum},
	} {
		assert.Equal(t, want.now, p.tally().Outcome(), p)
		assert.Equal(t, want.overdue, p.tally().Overdue(), "%s, overdue", p)
	}
}

func TestTallyAgreesWithNaiveCounting(t *testing.T) {
	for _, p := range polls() {
		require.Equal(t, p.naiveOutcome(), p.tally().Outcome(), p)
	}
}

func TestAVoteWithEveryAnswerIsDecided(t *testing.T) {
	for _, p := range polls() {
		if !strings.ContainsAny(string(p), "s?") {
			require.NotEqual(t, Pending, p.tally().Outcome(), p)
		}
	}
}

func TestNoPromptAnswerOverturnsADecision(t *testing.T) {
	for _, p := range polls() {
		decided := p.tally().Outcome()
		if decided == Pending {
			continue
		}
		for _, answer := range []string{"y", "n", "f"} {
			require.Equal(t, decided, poll(strings.ReplaceAll(string(p), "?", answer)).tally().Outcome(), "%s, then %s", p, answer)
		}
	}
}

func TestAnOverdueVoteIsLost(t *testing.T) {
	for _, p := range polls() {
		require.Contains(t, []Outcome{Refused, NoQuorum}, p.tally().Overdue(), p)
	}
}

func TestQuorumIsTheLeastThatTwoVotesCannotBothHave(t *testing.T) {
	for size := 1; size <= MaxNodes; size++ {
		assert.Greater(t, 2*Majority(size).Quorum(), size)
		assert.LessOrEqual(t, 2*(Majority(size).Quorum()-1), size)
	}
}

func TestHalfTheNodesBlockAQuorum(t *testing.T) {
	for size := 1; size <= MaxNodes; size++ {
		for missing := range size + 1 {
			require.Equal(t, 2*missing >= size, Majority(size).Blocks(All(missing)), "%d of %d", missing, size)
		}
	}
}

func TestJointVotesOfTwoListsAlwaysMeet(t *testing.T) {
	// The first nodes of each list are the shared ones.
	for sizes := range 6 * 6 {
		a, b := 1+sizes/6, 1+sizes%6
		for shared := 1; shared <= min(a, b); shared++ {
			ours, meetsAny := Majority(a).Joint(All(shared), b)
			theirs, _ := Majority(b).Joint(All(shared), a)
			require.True(t, ours.Wins(All(a)))
			missesPlain := false
			for x := range All(a) + 1 {
				for y := range All(b) + 1 {
					apart := ours.Wins(x) && x&y&All(shared) == 0
					require.False(t, apart && theirs.Wins(y), "sizes %d and %d share %d: %b, %b", a, b, shared, x, y)
					missesPlain = missesPlain || apart && Majority(b).Wins(y)
				}
			}
			require.False(t, meetsAny && missesPlain, "sizes %d and %d share %d", a, b, shared)
		}
	}
}
