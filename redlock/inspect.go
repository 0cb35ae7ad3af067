package redlock

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A Status is a lock as a quorum saw it. It is for people and dashboards: it may be
// out of date at once.
type Status struct {
	Name string
	Mode Mode
	// Permits is a semaphore's limit.
	Permits int
	// Holders are in order of their number of nodes, then of age.
	Holders []Holder
	// Waiters is the number of waiting calls. It lags by half a second at most.
	Waiters int
}

// A Holder is who has a lock.
type Holder struct {
	Host  string
	PID   int
	Label string
	// Since is when it asked, by its own clock.
	Since time.Time
	// Remaining is how long the lock lasts unless renewed, or negative if it never expires.
	Remaining time.Duration
	// Weight is how many of a semaphore's permits it has, and 0 for other locks.
	Weight int
	// Nodes is how many nodes were seen to have it.
	Nodes int
	// Foreign is set for a key that another library wrote. Only Remaining and Nodes are known.
	Foreign bool
	// Broken is set for a holder that [Client.Break] has thrown out.
	Broken bool
}

// Inspect returns who holds a name, and how many wait for it. It lists every holder
// that may have a quorum, given the nodes that did not answer.
func (c *Client) Inspect(ctx context.Context, name string) (Status, error) {
	s, err := c.inspect(ctx, name)
	return s.Status, err
}

// An inspection is a Status, with the values behind it.
type inspection struct {
	Status
	claim     store.Claim
	sightings []*sighting
}

// A sighting is one value's copies in a key.
type sighting struct {
	value          string
	kind           store.Kind
	intact, broken vote.Set
	lives          []time.Duration
	Holder
}

func (c *Client) inspect(ctx context.Context, name string) (inspection, error) {
	key, err := c.key(name)
	if err := cmp.Or(err, c.check(ctx)); err != nil {
		return inspection{}, err
	}
	return c.readInspection(ctx, name, c.group.AskAll(store.Inspect(key), quorum.ForEveryAnswer).Wait(ctx))
}

func (c *Client) readInspection(ctx context.Context, name string, round *quorum.Round) (inspection, error) {
	if round.Outcome != vote.Won {
		return inspection{}, c.noQuorum(ctx, round, name)
	}
	s, sightings := inspection{Name: name}, map[string]*sighting{}
	for node := range round.Tally.Yes.Nodes() {
		contents := round.Answer(node).Contents()
		s.Waiters = max(s.Waiters, contents.Waiters)
		for _, seen := range contents.Copies {
			noteCopy(sightings, node, contents.Kind, seen)
		}
	}
	voters := round.Tally.Voters
	unheard := voters.All() &^ round.Tally.Yes
	for t := range maps.Values(sightings) {
		if voters.Wins(t.intact | t.broken | unheard) {
			t.describe(voters, unheard)
			s.sightings = append(s.sightings, t)
		}
	}
	slices.SortFunc(s.sightings, func(a, b *sighting) int {
		return cmp.Or(b.Nodes-a.Nodes, a.Since.Compare(b.Since), cmp.Compare(a.value, b.value))
	})
	if len(s.sightings) > 0 {
		kind := s.sightings[0].kind
		s.sightings = slices.DeleteFunc(s.sightings, func(t *sighting) bool { return t.kind != kind })
		s.Mode, s.Permits, s.claim = modeOf(kind), kind.Permits(), store.NewClaim(kind, c.config.prefix+name)
	}
	s.Holders = holdersOf(s.sightings)
	return s, nil
}

// holdersOf joins the permits of each weighted call, which are stored one by one.
func holdersOf(sightings []*sighting) (holders []Holder) {
	places := map[string]int{}
	for _, s := range sightings {
		value, _ := store.ParseValue(s.value)
		if place, seen := places[value.ID]; seen && value.Permits != "" {
			holders[place].Weight++
			continue
		}
		places[value.ID], s.Weight = len(holders), value.Permits.Count()
		holders = append(holders, s.Holder)
	}
	return holders
}

func noteCopy(sightings map[string]*sighting, node int, kind store.Kind, seen store.Copy) {
	text := seen.Value
	value, ours := store.ParseValue(text)
	if value.Broken {
		text = store.Intact(text)
	}
	t := sightings[text]
	if t == nil {
		t = &sighting{value: text, kind: kind, Host: value.Host, PID: value.PID, Label: value.Label, Since: value.Since, Foreign: !ours}
		sightings[text] = t
	}
	if value.Broken {
		t.broken |= vote.Of(node)
	} else {
		t.intact |= vote.Of(node)
	}
	t.lives = append(t.lives, seen.Life)
}

func (t *sighting) describe(voters vote.Voters, unheard vote.Set) {
	t.Nodes = (t.intact | t.broken).Len()
	t.Broken = !voters.Wins(t.intact | unheard)
	// The lock frees when too few copies are left to block a quorum. Unsigned, "never" is the longest.
	slices.SortFunc(t.lives, func(a, b time.Duration) int { return cmp.Compare(uint64(b), uint64(a)) })
	t.Remaining = t.lives[min(voters.Spare(voters.All()), len(t.lives)-1)]
}
