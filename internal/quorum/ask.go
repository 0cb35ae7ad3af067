package quorum

import (
	"errors"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/vote"
)

// An ask is the question to one node.
type ask struct {
	round    *Round
	node     int32
	repeated bool
	yes      bool
	sent     moment
	write    transport.Write
	// more is nil after a bare yes or no, which keeps a round small.
	more *Ballot
}

func (a *ask) ballot() Ballot {
	if a.more != nil {
		return *a.more
	}
	return Ballot{Answer: store.Answer{Yes: a.yes}}
}

// ask queues the question for a node. The round is locked.
func (r *Round) ask(node int, now moment) {
	r.asked |= vote.Of(node)
	a, command := &r.asks[node], &r.Question.Command
	*a = ask{round: r, node: int32(node), sent: now}
	if r.excused.Has(node) {
		// It has nothing to clean up, so nothing is to pile up for it while it is down.
		command = new(*command)
		command.Durable, a.repeated = false, true
	}
	var err error
	if a.write, err = r.group.nodes[node].link.Queue(transport.Request{Command: command, To: a}); err != nil {
		r.count(Ballot{Node: node, Err: err})
		return
	}
	r.Sent |= vote.Of(node)
	r.unwritten |= vote.Of(node)
}

// Receive counts a node's reply.
func (a *ask) Receive(reply transport.Reply) {
	r := a.round
	n := r.group.nodes[a.node]
	if reply.Err != nil && transport.HasCode(reply.Err, "READONLY") {
		n.link.Recheck()
	}

	r.mu.Lock()
	if reply.Err != nil && !r.ended && !a.repeated && errors.Is(reply.Err, transport.ErrInterrupted) {
		a.repeated = true
		if reply.Err = n.link.Send(transport.Request{Command: r.Question.Again(), To: a, Repeat: true}); reply.Err == nil {
			r.mu.Unlock()
			return
		}
	}
	now := r.group.config.Clock.Now()
	ballot := r.judge(a, reply, now)
	if reply.Answered() {
		n.answered(ballot.Took)
	}
	open := !r.ended
	if open {
		r.count(ballot)
	}
	r.unlock(open && r.advance(now))
	if r.Heard != nil {
		r.Heard(ballot)
	}
}

// judge reads a reply, and asks the trust rules whether it counts.
func (r *Round) judge(a *ask, reply transport.Reply, now clock.Instant) Ballot {
	ballot := Ballot{Node: int(a.node), Took: r.group.moment(now) - a.sent}
	if ballot.Answer, ballot.Err = r.Question.Read(reply); ballot.Err != nil {
		return ballot
	}
	minAge := r.MinAge
	if !ballot.Yes {
		minAge = 0 // A node's refusal counts however young its data is.
	}
	ballot.Err = r.group.nodes[a.node].state().Judge(reply.Incarnation, r.Start, now, minAge)
	return ballot
}

func (r *Round) count(ballot Ballot) {
	a := &r.asks[ballot.Node]
	if a.yes = ballot.Yes; ballot.Err != nil || ballot.Answer != a.ballot().Answer {
		a.more = new(ballot)
	}
	switch node := vote.Of(ballot.Node); {
	case ballot.Err != nil:
		r.Tally.Failed |= node
	case ballot.Yes || r.excused&node != 0:
		r.Tally.Yes |= node
	default:
		r.Tally.No |= node
	}
}

// awaited returns the nodes that were asked, and have not answered.
func (r *Round) awaited() vote.Set { return r.asked & r.Tally.Open() }
