package quorum

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/trust"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A Round is one vote. No goroutine runs it: each answer is counted on its
// connection's reader, which then asks the next node. The exported fields may be
// read once it has ended, and then never change.
type Round struct {
	state

	// These stay when the round is used again.
	group *Group
	timer clock.Timer // If it rings for an earlier use, that only looks at the time.
	// users counts the caller, each request that awaits its reply, and each goroutine that carries the round on.
	users atomic.Int32
	mu    sync.Mutex // guards the state; held while queueing a question, so that none follows the end
}

// state is all that belongs to one use of a round.
type state struct {
	Terms
	// Outcome stays Pending if the caller gave up.
	Outcome vote.Outcome
	Tally   vote.Tally
	// Sent are the nodes on which the question may have run.
	Sent vote.Set
	// First are the nodes that were asked at the start.
	First vote.Set

	excused vote.Set // a no from these is as good as a yes
	decided func(*Round)
	done    chan struct{}
	fanout  Fanout
	grants  bool
	need    trust.Need

	ended   bool
	gaveWay bool        // it ended early; see [UntilLate]
	waiting bool        // for news of a node; see [Group.wakeAtChange]
	view    *trust.View // by which the answers were judged
	// A stale node's last check is too old for this vote. An unverified one answered without evidence.
	stale, unverified vote.Set
	rechecked         vote.Set
	// A late node is behind its own usual time, and a slow one behind that of the quickest quorum.
	asked, late, slow vote.Set
	unwritten         vote.Set // queued under mu, and to be written once it is unlocked
	alarm             moment   // when the timer rings, or 0
	asks              []ask
	fewAsks           [5]ask // spares most rounds an allocation
}

// Free says that the caller has finished with a round that has ended, so that its memory
// can serve another. It is optional, and worth a tenth of the time of a busy client.
func (r *Round) Free() {
	if r.users.Add(-1) == 0 {
		r.group.rounds.Put(r)
	}
}

// Done returns a channel that is closed when the round has ended.
func (r *Round) Done() <-chan struct{} { return r.done }

// Wait returns the round when it has ended, and ends it if ctx ends first.
func (r *Round) Wait(ctx context.Context) *Round {
	select {
	case <-r.done:
		return r
	case <-ctx.Done():
	}
	r.mu.Lock()
	if !r.ended {
		_, silent := r.noteLateness(r.group.now())
		r.Tally.Silent = silent & r.Tally.Open()
	}
	r.unlock(!r.ended)
	<-r.done
	return r
}

// Answer returns what a node said, or the zero Answer.
func (r *Round) Answer(node int) store.Answer { return r.asks[node].result().answer }

// Shortfall explains a round that was not won.
func (r *Round) Shortfall() *Shortfall {
	t := r.Tally
	s := r.group.shortfall(func(n *node) error {
		outcome := r.asks[n.index].result()
		if (t.Open() & r.late).Has(n.index) {
			return cmp.Or(n.link.Err(), outcome.objection, errNoAnswer)
		}
		if t.Open().Has(n.index) && r.view.Nodes[n.index] != nil && r.view.Waits(n.index, r.need, r.Start) {
			return r.view.Objection(n.index, r.need, r.Start, r.Start) // It was not worth asking.
		}
		return cmp.Or(outcome.failure, outcome.objection)
	})
	s.GaveWay = r.gaveWay
	s.Certain = r.Outcome == vote.Refused || r.Outcome == vote.NoQuorum && !r.gaveWay || t.Voters.Blocks(t.Failed|t.Silent)
	s.Likely = t.Voters.Blocks(t.Failed | t.Open()&r.late)
	return s
}

// need returns what a vote really needs of a node, which is nothing without the guard.
func (g *Group) need(need trust.Need) trust.Need {
	if g.config.NoGuard {
		return trust.Need{}
	}
	return need
}

// begin asks the first nodes at once, and then as many as the fan-out allows.
func (g *Group) begin(s *state, first vote.Set) *Round {
	if s.need.Evidence() {
		g.markActive(g.moment(s.Start))
	}
	r, reused := g.rounds.Get().(*Round)
	if !reused {
		r = &Round{group: g}
	}
	r.users.Store(1)
	r.mu.Lock()
	r.state = *s
	r.done, r.need = make(chan struct{}), g.need(r.need)
	r.asks = slices.Grow(r.fewAsks[:0], len(g.nodes))[:len(g.nodes)]
	if limit := r.Start.Add(vote.Limit); r.Deadline.Mono.IsZero() {
		r.Deadline = limit
	} else {
		r.Deadline = timing.Earlier(r.Deadline, limit)
	}
	if r.fanout == AllAtOnce || r.Patience == ForEveryAnswer {
		first |= g.Majority().All() &^ g.view.Load().Excluded
	}
	for node := range first.Nodes() {
		r.ask(node, g.moment(r.Start))
	}
	over := r.advance(r.Start)
	r.First = r.Sent
	r.unlock(over)
	return r
}

// unlock ends the round if told to, and then does what must not be done under its mutex.
func (r *Round) unlock(ends bool) {
	unwritten := r.unwritten
	r.ended, r.unwritten = r.ended || ends, 0
	r.mu.Unlock()
	for node := range unwritten.Nodes() {
		r.asks[node].write.Now()
	}
	if !ends {
		return
	}
	if r.timer != nil {
		r.timer.Stop()
	}
	if r.decided != nil {
		r.decided(r)
	}
	close(r.done)
}
