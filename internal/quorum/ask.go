package quorum

import (
	"errors"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/trust"
	"github.com/goredlock/go-redlock/internal/vote"
)

// An ask is the question to one node.
type ask struct {
	round *Round
	node  uint8
	// It is sent again at most once for each reason.
	repeated, reverified bool
	// answered is set from a reply until the question is sent again.
	answered, yes bool
	// checks is [trust.Node.Checks] at the reply.
	checks uint32
	sent   moment
	write  transport.Write
	from   transport.Incarnation
	// more is nil after a bare yes or no that counts, which keeps a round small.
	more *result
}

type result struct {
	answer store.Answer
	// failure is why there is no answer, and objection why it does not count.
	failure, objection error
}

func (a *ask) result() result {
	if a.more != nil {
		return *a.more
	}
	return result{answer: store.Answer{Yes: a.yes}}
}

func (a *ask) setResult(r result) {
	if a.yes, a.more = r.answer.Yes, nil; r != a.result() {
		a.more = new(r)
	}
}

// ask queues the question for a node. The round is locked.
func (r *Round) ask(node int, now moment) {
	r.asked |= vote.Of(node)
	a, command := &r.asks[node], &r.Question.Command
	*a = ask{round: r, node: uint8(node), sent: now}
	if r.excused.Has(node) {
		// It has nothing to clean up, so nothing is to pile up for it while it is down.
		command = new(*command)
		command.Durable, a.repeated = false, true
	}
	var err error
	if a.write, err = r.group.nodes[node].link.Queue(transport.Request{Command: command, To: a, Evidence: r.need.Evidence()}); err != nil {
		r.fail(node, err)
		return
	}
	r.users.Add(1)
	r.Sent |= vote.Of(node)
	r.unwritten |= vote.Of(node)
}

func (r *Round) fail(node int, err error) {
	r.asks[node].setResult(result{failure: err})
	r.Tally.Failed |= vote.Of(node)
}

// askAgain sends a question that may have run already. The round is locked.
func (a *ask) askAgain() error {
	r := a.round
	a.answered = false
	err := r.group.nodes[a.node].link.Send(transport.Request{Command: r.Question.Again(), To: a, Repeat: true, Evidence: r.need.Evidence()})
	if err == nil {
		r.users.Add(1)
	}
	return err
}

// Receive counts a node's reply.
func (a *ask) Receive(reply transport.Reply) {
	r, node := a.round, int(a.node)
	defer r.Free()
	n := r.group.nodes[node]
	if reply.Err != nil && reply.Answered() {
		if n.retest.Store(true); transport.HasCode(reply.Err, "READONLY") || transport.HasCode(reply.Err, "MOVED") {
			n.link.Recheck()
		}
	}

	r.mu.Lock()
	if reply.Err != nil && !r.ended && !a.repeated && errors.Is(reply.Err, transport.ErrInterrupted) {
		a.repeated = true
		if reply.Err = a.askAgain(); reply.Err == nil {
			r.mu.Unlock()
			return
		}
	}
	now, view := r.group.config.Clock.Now(), r.group.view.Load()
	ballot := Ballot{Node: node, Took: r.group.moment(now) - a.sent}
	if reply.Answered() {
		n.answered(ballot.Took)
	}
	ballot.Answer, ballot.Err = r.Question.Read(reply)
	switch {
	case r.ended:
	case ballot.Err != nil:
		r.fail(node, ballot.Err)
	default:
		r.update(now)
		a.answered, a.from, a.checks = true, reply.Incarnation, r.view.Nodes[node].Checks
		a.setResult(result{answer: ballot.Answer})
		r.count(a, now)
	}
	r.unlock(!r.ended && r.advance(now))
	if r.Heard != nil {
		if ballot.Err == nil {
			ballot.Err = view.Judge(node, reply.Incarnation, r.needFor(ballot.Yes), r.Start, now)
		}
		r.Heard(ballot)
	}
}

// needFor returns what an answer needs to count.
func (r *Round) needFor(yes bool) trust.Need {
	switch {
	case yes || r.need.Age == 0:
		return r.need
	case r.grants:
		return trust.Need{} // Any node may refuse a grant, however young its data.
	}
	// Until a node can grant, it has no rival holder. Its no to a renewal only says that
	// the copy is not back yet, perhaps because a rival's attempt was in the way.
	return trust.Need{Age: vote.AgeToGrant(r.group.config.Guard, r.group.config.DriftFactor)}
}

// count puts an answer into the tally, or leaves it open until its node has been checked.
func (r *Round) count(a *ask, now clock.Instant) {
	node, outcome := vote.Of(int(a.node)), a.result()
	r.Tally.Yes, r.Tally.No, r.Tally.Failed = r.Tally.Yes&^node, r.Tally.No&^node, r.Tally.Failed&^node
	need := r.needFor(a.yes)
	outcome.objection = r.view.Judge(int(a.node), a.from, need, r.Start, now)
	a.setResult(outcome)
	switch {
	case r.stale&node != 0 && (need.Evidence() || outcome.objection != nil):
	case errors.Is(outcome.objection, trust.ErrUnverified) && !a.reverified:
		// The link is checking the node. It may only have lost its scripts.
		if r.unverified |= node; r.view.Nodes[a.node].Checks != a.checks {
			a.reverified, r.unverified = true, r.unverified&^node
			if err := a.askAgain(); err != nil {
				r.fail(int(a.node), err)
			}
		}
	case outcome.objection != nil:
		a.answered = !errors.Is(outcome.objection, trust.ErrRestoring) // The marks that come later are not in this answer.
		r.Tally.Failed |= node
	case a.yes || r.excused&node != 0:
		r.Tally.Yes |= node
	default:
		r.Tally.No |= node
	}
}

// update judges every answer anew if more is known of the nodes than before.
func (r *Round) update(now clock.Instant) {
	view := r.group.view.Load()
	if view == r.view {
		return
	}
	r.view, r.stale, r.unverified, r.Tally.Voters = view, view.Stale(r.need, r.Start), 0, view.Majority
	if r.need.Evidence() {
		r.Tally.Voters = view.Voters
	}
	for i := range r.asks {
		if a := &r.asks[i]; a.answered {
			r.count(a, now)
		}
	}
}

// awaited returns the nodes that were asked, and whose answer is not counted yet.
func (r *Round) awaited() vote.Set { return r.asked & r.Tally.Open() }
