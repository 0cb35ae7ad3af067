package holding

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/vote"
)

const (
	ms = time.Millisecond
	s  = time.Second
)

var (
	five    = vote.Majority(5)
	renews  = Terms{Validity: 9 * s, Renews: true}
	manual  = Terms{Validity: 9 * s}
	capped  = Terms{Validity: 9 * s, Renews: true, MaxHold: 10 * s}
	long    = Terms{Validity: 60 * s, Confirmation: 9 * s}
	errDown = errors.New("the nodes are down")
)

func at(d time.Duration) clock.Instant { return clock.Instant{Mono: time.Unix(0, 0)}.Add(d) }

func nodes(indexes ...int) (set vote.Set) {
	for _, i := range indexes {
		set |= vote.Of(i)
	}
	return set
}

type event func(*State, clock.Instant) Action

func tick(s *State, now clock.Instant) Action { return s.Tick(now, five) }

func quiet(report func(*State, clock.Instant)) event {
	return func(s *State, now clock.Instant) Action {
		report(s, now)
		return Action{}
	}
}

func renewed(start time.Duration, yes ...int) event {
	return quiet(func(s *State, _ clock.Instant) { s.Renewed(at(start), nodes(yes...)) })
}

func missing(from ...int) event {
	return func(s *State, _ clock.Instant) Action { return s.Missing(nodes(from...), five) }
}

func reconnected(node int) event {
	return func(s *State, _ clock.Instant) Action { return s.Forgot(node) }
}

var (
	notRenewed = quiet(func(s *State, now clock.Instant) { s.NotRenewed(now, errDown) })
	watched    = quiet(func(s *State, _ clock.Instant) { s.Watch() })
	confirmed  = quiet(func(s *State, now clock.Instant) { s.Confirmed(now, nodes(0, 1, 2)) })
	broken     = quiet(func(s *State, _ clock.Instant) { s.Broken() })
	unlocked   = quiet(func(s *State, _ clock.Instant) { s.End(Unlocked) })
	closed     = quiet(func(s *State, _ clock.Instant) { s.End(Closed) })
)

// A step is an event at some time, and what follows: the action, the phase, and the time of the next tick.
type step struct {
	at     time.Duration
	event  event
	action Action
	phase  Phase
	next   time.Duration
}

var (
	offer        = step{20 * ms, tick, Action{Copy: nodes(3, 4)}, Held, 3 * s}
	firstRenewal = step{3 * s, tick, Action{Renew: true}, Renewing, 6 * s}
)

// Each story starts with a grant by nodes 0, 1 and 2, at time 0.
var stories = map[string]struct {
	terms Terms
	steps []step
	until time.Duration
	loss  error
}{
	"an early tick does nothing": {renews, []step{{19 * ms, tick, Action{}, Granted, 20 * ms}}, 9 * s, nil},
	"a renewal counts from its start": {renews, []step{
		offer, firstRenewal, {4 * s, renewed(3*s, 0, 1, 2), Action{}, Held, 6 * s},
	}, 12 * s, nil},
	"an older renewal shortens nothing": {renews, []step{
		offer, {2 * s, renewed(2*s, 0, 1, 2), Action{}, Held, 5 * s}, {2 * s, renewed(s, 0, 1, 2), Action{}, Held, 5 * s},
	}, 11 * s, nil},
	"a failed renewal is tried again soon": {renews, []step{
		offer, firstRenewal, {4 * s, notRenewed, Action{}, Held, 4500 * ms}, {4500 * ms, tick, Action{Renew: true}, Renewing, 7500 * ms},
	}, 9 * s, nil},
	"a renewal that stays open is tried again": {renews, []step{offer, firstRenewal, {6 * s, tick, Action{Renew: true}, Renewing, 9 * s}}, 9 * s, nil},
	"a late win revives nothing": {renews, []step{
		offer, firstRenewal, {9 * s, renewed(8*s, 0, 1, 2), Action{}, Lost, 0},
	}, 9 * s, ErrExpired},
	"a lease without renewal runs out": {manual, []step{
		{20 * ms, tick, Action{Copy: nodes(3, 4)}, Held, 9 * s}, {9 * s, tick, Action{}, Lost, 0},
	}, 9 * s, ErrExpired},
	"a long lease without renewal is confirmed until that covers it": {long, []step{
		offer, {3 * s, tick, Action{Confirm: true}, Renewing, 6 * s}, {3 * s, confirmed, Action{}, Held, 6 * s}, {51 * s, confirmed, Action{}, Held, 60 * s},
	}, 60 * s, nil},
	"an unconfirmed lease whose context is watched is lost": {long, []step{
		offer, {s, watched, Action{}, Held, 3 * s}, {9 * s, tick, Action{}, Lost, 0},
	}, 60 * s, ErrUnconfirmed},
	"an unconfirmed lease that nobody watches puts no copy back, and may recover": {long, []step{
		offer, {9 * s, tick, Action{Confirm: true}, Unconfirmed, 12 * s}, {10 * s, reconnected(0), Action{}, Unconfirmed, 12 * s},
		{10 * s, notRenewed, Action{}, Unconfirmed, 10500 * ms}, {11 * s, confirmed, Action{}, Held, 14 * s},
	}, 60 * s, nil},
	"an unconfirmed lease gives no live context": {long, []step{offer, {9 * s, watched, Action{}, Lost, 0}}, 60 * s, ErrUnconfirmed},
	"the maximum hold stops renewals": {capped, []step{
		offer, firstRenewal, {3 * s, renewed(3*s, 0, 1, 2), Action{}, Held, 10 * s}, {10 * s, tick, Action{}, Lost, 0},
	}, 10 * s, ErrMaxHold},
	"a confirmer gets no copy until a quorum has done without it": {renews, []step{
		offer, {s, missing(0, 4), Action{Copy: nodes(4)}, Held, 3 * s},
		{s, renewed(s, 1, 2, 3), Action{}, Held, 4 * s}, {s, missing(0), Action{Copy: nodes(0)}, Held, 4 * s},
	}, 10 * s, nil},
	"a node that reconnects gets a copy":        {renews, []step{offer, {s, reconnected(0), Action{Copy: nodes(0)}, Held, 3 * s}}, 9 * s, nil},
	"a lock that a quorum lacks gets no copies": {renews, []step{offer, {s, missing(2, 3, 4), Action{}, Lost, 0}}, 9 * s, ErrGone},
	"one broken marker is a loss":               {renews, []step{offer, {s, broken, Action{}, Lost, 0}, {s, unlocked, Action{}, Lost, 0}}, 9 * s, ErrBroken},
	"nothing follows an unlock": {renews, []step{
		{ms, unlocked, Action{}, Unlocked, 0}, {20 * ms, tick, Action{}, Unlocked, 0}, {s, reconnected(3), Action{}, Unlocked, 0},
		{s, renewed(s, 0, 1, 2), Action{}, Unlocked, 0}, {s, broken, Action{}, Unlocked, 0}, {time.Hour, closed, Action{}, Unlocked, 0},
	}, 9 * s, nil},
	"a closed client renews nothing": {renews, []step{offer, {s, closed, Action{}, Closed, 0}, {3 * s, tick, Action{}, Closed, 0}}, 9 * s, nil},
}

func TestWhatAHeldLockDoesNext(t *testing.T) {
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			state := Begin(&story.terms, at(0), at(0), at(0), nodes(0, 1, 2))
			for i, step := range story.steps {
				now := at(step.at)
				state.Expire(now)
				require.Equal(t, step.action, step.event(&state, now), "step %d", i)
				require.Equal(t, step.phase, state.Phase(), "step %d", i)
				if !state.Over() {
					require.Equal(t, step.next, step.at+state.NextTick(now), "step %d", i)
				}
			}
			assert.Equal(t, at(story.until), state.Until())
			if story.loss != nil {
				assert.ErrorIs(t, state.Loss(), story.loss)
			}
		})
	}
}

func TestAGrantThatComesTooLateIsOverAtOnce(t *testing.T) {
	for terms, end := range map[Terms]time.Duration{renews: 9 * s, {Validity: 9 * s, MaxHold: s}: s} {
		inTime, late := Begin(&terms, at(0), at(0), at(end-1), nodes(0)), Begin(&terms, at(0), at(0), at(end), nodes(0))
		assert.False(t, inTime.Over())
		assert.True(t, late.Over())
	}
}

func TestTheWallClockAloneEndsALease(t *testing.T) {
	state := Begin(&manual, at(0), at(0), at(0), nodes(0, 1, 2))
	state.Offer(five)
	afterSuspend := clock.Instant{Mono: at(s).Mono, Wall: 8 * s}
	assert.Equal(t, s, state.NextTick(afterSuspend))
	state.Expire(afterSuspend.Add(s))
	assert.Equal(t, Lost, state.Phase())
}

func TestALossNamesWhyTheLastRenewalFailed(t *testing.T) {
	state := Begin(&renews, at(0), at(0), at(0), nodes(0, 1, 2))
	state.NotRenewed(at(9*s), errDown)
	state.Expire(at(9 * s))
	assert.EqualError(t, state.Loss(), "its lease ran out; the last try: the nodes are down")
}
