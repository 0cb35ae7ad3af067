// Package holding decides what a held lock does next. It does no I/O and reads no
// clock: its caller reports what happened, and carries out the [Action] that it gets.
package holding

import (
	"cmp"
	"errors"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/vote"
)

const (
	// offerAfter is when a lock that is still held goes to the nodes that its vote did not need.
	offerAfter = 20 * time.Millisecond
	// longestRetry bounds the pause after a renewal that failed.
	longestRetry = 500 * time.Millisecond
)

// A Phase is where a lock is in its life. docs/architecture.md has the diagram.
type Phase uint8

// The phases. The last three are final.
const (
	// Granted is on the nodes that voted for it.
	Granted Phase = iota
	// Held has been offered to every node, and waits for its next renewal.
	Held
	// Renewing waits for the outcome of a renewal.
	Renewing
	// Unconfirmed is a lease without renewal, whose context nobody has, that no quorum
	// has confirmed for the guard time. A rival may have got in.
	Unconfirmed
	// Unlocked was given up by its holder.
	Unlocked
	// Lost may have another holder by now; see [State.Loss].
	Lost
	// Closed belongs to a client that has closed, and is left to expire.
	Closed
)

// Terms are a lock's settings, as far as they matter once it is held.
type Terms struct {
	// Validity is how long the lease lasts from the start of a vote that it wins.
	Validity time.Duration
	// MaxHold caps the lease's whole life, unless it is 0.
	MaxHold time.Duration
	// Renews is false for a lease that only its holder extends.
	Renews bool
	// Confirmation is how long a lease without renewal can be relied on from the start of
	// a vote that it wins, if that is less than its validity. Otherwise it is 0.
	Confirmation time.Duration
}

// An Action is what the caller must do after an event.
type Action struct {
	// Copy are the nodes to put the value on, where the key is free. That is no vote.
	Copy vote.Set
	// Renew asks for a renewal to be started, and Confirm for one that leaves the keys' life as it is.
	Renew, Confirm bool
}

// The reasons for a loss.
var (
	ErrExpired     = errors.New("its lease ran out")
	ErrUnconfirmed = errors.New("no quorum has confirmed it for the guard time")
	ErrMaxHold     = errors.New("it reached its maximum hold")
	ErrBroken      = errors.New("it was broken")
	ErrGone        = errors.New("too many nodes no longer have it; it was broken, deleted or forgotten")
)

// unrenewed is a reason with why the last renewal failed. Its text is made late, since that can run a dialer's code.
type unrenewed struct{ reason, cause error }

func (e unrenewed) Error() string { return e.reason.Error() + "; the last try: " + e.cause.Error() }

// A State is one held lock. Call [State.Expire] before reporting any other event.
// Once the state is over, events change nothing.
type State struct {
	terms *Terms
	phase Phase
	// watched is set once anyone has the lease's context.
	watched      bool
	since, until clock.Instant
	// confirmed is the start of the latest vote that was won.
	confirmed clock.Instant
	// due is when the phase ends by itself.
	due clock.Instant
	// confirmers said yes in the last vote that was won.
	confirmers vote.Set
	// err is why the lock was lost or, until then, why the last renewal failed.
	err error
}

// Begin returns the state after these nodes won a vote that began at start. The holder's time counts
// from since, which is later than start if an earlier holder passed the lock on. It may be over already.
func Begin(terms *Terms, start, since, now clock.Instant, yes vote.Set) State {
	s := State{terms: terms, since: since, until: start, confirmed: start}
	s.Renewed(start, yes)
	s.phase, s.due = Granted, timing.Earlier(s.due, now.Add(offerAfter))
	s.Expire(now)
	return s
}

// Phase returns the present phase.
func (s *State) Phase() Phase { return s.phase }

// Over reports whether the phase is final.
func (s *State) Over() bool { return s.phase >= Unlocked }

// Since returns when the holder's time began.
func (s *State) Since() clock.Instant { return s.since }

// Until returns when the lease ends unless it is renewed.
func (s *State) Until() clock.Instant { return s.until }

// Loss returns why a lock is [Lost].
func (s *State) Loss() error { return s.err }

// Deadline returns when a vote on the lease must be won, or come too late.
func (s *State) Deadline() clock.Instant {
	if s.terms.Confirmation == 0 || s.phase == Unconfirmed {
		return s.until
	}
	return timing.Earlier(s.until, s.confirmed.Add(s.terms.Confirmation))
}

// Expire ends the lease if its time is up on either clock.
func (s *State) Expire(now clock.Instant) {
	switch expired := now.Reached(s.until); {
	case s.Over() || !expired && !now.Reached(s.Deadline()):
	case expired && s.atMaxHold():
		s.lose(ErrMaxHold)
	case expired:
		s.loseUnrenewed(ErrExpired)
	case s.watched:
		s.loseUnrenewed(ErrUnconfirmed)
	default:
		s.phase = Unconfirmed
	}
}

// Watch reports that someone has asked for the lease's context, and so may work on its word.
func (s *State) Watch() {
	if s.watched = true; s.phase == Unconfirmed {
		s.loseUnrenewed(ErrUnconfirmed)
	}
}

// NextTick returns how long there is until [State.Tick] or [State.Expire] has work.
func (s *State) NextTick(now clock.Instant) time.Duration {
	left := timing.Left(now, s.Deadline())
	if s.phase == Granted || s.votes() {
		left = min(left, timing.Left(now, s.due))
	}
	return left
}

// Tick does what has fallen due.
func (s *State) Tick(now clock.Instant, voters vote.Voters) (action Action) {
	if s.Over() || !now.Reached(s.due) {
		return action
	}
	action = s.Offer(voters)
	if s.votes() && now.Reached(s.due) {
		// A renewal that is still open when the next is due is not waited for.
		s.due, action.Renew, action.Confirm = now.Add(s.interval()), s.terms.Renews, !s.terms.Renews
		if s.phase == Held {
			s.phase = Renewing
		}
	}
	return action
}

// Offer has the value put on the nodes that did not grant it, unless that has been done.
func (s *State) Offer(voters vote.Voters) Action {
	if s.phase != Granted {
		return Action{}
	}
	s.phase, s.due = Held, s.confirmed.Add(s.interval())
	return s.copyTo(voters.All())
}

// Renewed reports that these nodes won a renewal that began at start. Validity
// counts from there, since a node may have run it at once and answered late.
func (s *State) Renewed(start clock.Instant, yes vote.Set) {
	until := start.Add(s.terms.Validity)
	if s.terms.MaxHold > 0 {
		// Each clock is capped by itself, since only the wall clock counts the time that a host was suspended.
		last := s.since.Add(s.terms.MaxHold)
		until = clock.Instant{Mono: timing.Earlier(until, last).Mono, Wall: min(until.Wall, last.Wall)}
	}
	if s.Confirmed(start, yes); !s.Over() && until.Sub(s.until) > 0 {
		s.until = until
	}
}

// Confirmed is [State.Renewed] for a vote that made the keys live no longer.
func (s *State) Confirmed(start clock.Instant, yes vote.Set) {
	if s.Over() {
		return
	}
	s.phase, s.confirmers, s.err = Held, yes, nil
	if start.Sub(s.confirmed) >= 0 {
		s.confirmed, s.due = start, start.Add(s.interval())
	}
}

// NotRenewed reports a renewal that was not won. It is tried again soon, and is never
// rolled back. It may be reported before [State.Expire], so that a loss names the cause.
func (s *State) NotRenewed(now clock.Instant, cause error) {
	if s.Over() {
		return
	}
	if s.err = cause; s.phase == Renewing || s.phase == Unconfirmed {
		s.due = now.Add(min(s.interval()*3/10, longestRetry))
	}
	if s.phase == Renewing {
		s.phase = Held
	}
}

// Missing reports the nodes that said, in one vote, that they lack the value.
func (s *State) Missing(nodes vote.Set, voters vote.Voters) Action {
	if voters.Blocks(nodes) {
		s.lose(ErrGone)
	}
	return s.copyTo(nodes)
}

// Forgot reports a node that may have lost its data.
func (s *State) Forgot(node int) Action {
	s.confirmers &^= vote.Of(node)
	return s.copyTo(vote.Of(node))
}

// Broken reports that a node has the lock's broken marker.
func (s *State) Broken() { s.lose(ErrBroken) }

// End moves to [Unlocked] or [Closed].
func (s *State) End(final Phase) {
	if !s.Over() {
		s.phase = final
	}
}

// copyTo is the one rule for copies: any node that may lack the value gets it, except
// those that confirmed it last. If one of them lacks it, someone may have deleted
// the lock, and a copy must wait until a quorum has confirmed it without that node.
func (s *State) copyTo(nodes vote.Set) Action {
	if s.phase >= Unconfirmed {
		return Action{}
	}
	return Action{Copy: nodes &^ s.confirmers}
}

func (s *State) lose(reason error) {
	if !s.Over() {
		s.phase, s.err = Lost, reason
	}
}

func (s *State) loseUnrenewed(reason error) {
	if s.err != nil {
		reason = unrenewed{reason, s.err}
	}
	s.lose(reason)
}

func (s *State) interval() time.Duration { return cmp.Or(s.terms.Confirmation, s.terms.Validity) / 3 }

// votes reports whether the lease needs more votes of its own accord.
func (s *State) votes() bool {
	return s.terms.Renews && !s.atMaxHold() || s.terms.Confirmation > 0 && s.until.Sub(s.confirmed) > s.terms.Confirmation
}

func (s *State) atMaxHold() bool {
	return s.terms.MaxHold > 0 && s.until.Reached(s.since.Add(s.terms.MaxHold))
}
