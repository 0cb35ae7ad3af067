package quorum

import (
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/trust"
	"github.com/goredlock/go-redlock/internal/vote"
)

// Each kind of vote is a [Round] with its own terms.

// A Fanout is how many nodes a round waits for at a time. A late node does not use up a place.
type Fanout uint8

// The fan-outs.
const (
	OneByOne Fanout = iota
	// AQuorum is as many as could still make a quorum.
	AQuorum
	AllAtOnce
)

// A Patience says which answers a round waits for.
type Patience uint8

// The degrees of patience.
const (
	// UntilDecided does not wait for a silent node just to break a tie.
	UntilDecided Patience = iota
	// ForSilentNodes does.
	ForSilentNodes
	// ForEveryAnswer hears every node that is not silent, even once the vote is decided.
	ForEveryAnswer
	// UntilLate gives up once it has some grants and waits only for late nodes, since it is in others' way.
	UntilLate
)

// Terms are what the votes that make or keep a holder have in common.
type Terms struct {
	Question store.Question
	// MinAge is how long a node's data must have been intact for its yes to count.
	MinAge time.Duration
	// NewHolder makes a renewal wait, as a grant does, for the leases of another node list.
	NewHolder bool
	Patience  Patience
	// Start is a reading from just before the vote. The vote is lost at the vote
	// limit from then, or at Deadline if that is set and sooner.
	Start, Deadline clock.Instant
	// Heard, unless nil, is told of each answer, even after the decision. Like a
	// [transport.Receiver], it must not block or run a user's code.
	Heard func(Ballot)
}

// A Ballot is one node's part in a round.
type Ballot struct {
	Node int
	Took time.Duration
	store.Answer
	// Err is why the answer is missing, or does not count.
	Err error
}

// Grant starts a vote that makes a new holder. It is given up soon after [Group.StopGranting].
func (g *Group) Grant(terms Terms, fanout Fanout) *Round {
	return g.begin(&state{Terms: terms, fanout: fanout, grants: true, need: trust.Need{Age: terms.MinAge, Grant: true}}, 0)
}

// Renew starts a vote in which a yes means "I still have your value". decided is
// called when it ends, perhaps before Renew returns, and must not block.
func (g *Group) Renew(terms Terms, decided func(*Round)) *Round {
	return g.begin(&state{Terms: terms, fanout: AllAtOnce, decided: decided, need: trust.Need{Age: terms.MinAge, Grant: terms.NewHolder}}, 0)
}

// Release starts a vote on removing a value that only some nodes may have. Any
// other node is asked only in place of one that is late, and its no is as good as a yes.
func (g *Group) Release(question store.Question, mayHave vote.Set, patience Patience, start clock.Instant) *Round {
	return g.begin(&state{Question: question, Patience: patience, Start: start, fanout: AQuorum, excused: ^mayHave}, mayHave)
}

// AskAll starts a vote that neither makes nor keeps a holder, and in which nodes of any age count.
func (g *Group) AskAll(question store.Question, patience Patience) *Round {
	return g.begin(&state{Question: question, Patience: patience, Start: g.config.Clock.Now(), fanout: AllAtOnce}, 0)
}

// AskMarks is [Group.AskAll] for a done mark. Only a node that has every mark counts.
func (g *Group) AskMarks(question store.Question) *Round {
	terms := Terms{Question: question, Patience: ForEveryAnswer, Start: g.config.Clock.Now()}
	return g.begin(&state{Terms: terms, fanout: AllAtOnce, need: trust.Need{Marks: true}}, 0)
}
