package redlock

import (
	"cmp"
	"log/slog"
	"strings"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/holding"
	"github.com/goredlock/go-redlock/internal/quorum"
	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/trust"
	"github.com/goredlock/go-redlock/internal/vote"
)

const (
	// DefaultTTL is the TTL of a lock without [WithTTL].
	DefaultTTL = 10 * time.Second
	// DefaultGuardTime is the guard time of a client without [WithGuardTime].
	DefaultGuardTime = 10 * time.Second
	// MinGuardTime is the shortest guard time.
	MinGuardTime = vote.Limit
)

const (
	defaultDriftFactor = 0.01

	maxNameBytes  = 16 << 10
	maxNames      = 10_000
	maxPermits    = 100_000
	maxLabelBytes = 256
	maxDuration   = 366 * 24 * time.Hour
)

// An Option configures a lock or, given to a client, all of its locks. A bad one
// is reported as [ErrInvalid] by [Open] or [New], or by the lock's first call.
type Option func(*settings)

type settings struct {
	ttl, minHold, maxHold time.Duration
	weight                int
	schedule              schedule
	driftFactor           float64
	label                 string
	fanout                Fanout
	polls                 bool
	manual, reentrant     bool
	client                *clientSettings // nil while a lock's options are applied
	optionErr             error
	// guard is the client's guard time, and terms follow from the rest.
	guard     time.Duration
	unguarded bool
	terms     holding.Terms
}

type clientSettings struct {
	trust.Policy
	clock    clock.Clock
	prefix   string
	logger   *slog.Logger
	observer Observer
}

// A Fanout is how the nodes are asked for a lock.
type Fanout int

// The fan-outs.
const (
	// Sequential asks one node after another, in the order given. It is the default.
	Sequential Fanout = iota
	// Parallel asks a quorum's worth at once, the quickest first. It saves round
	// trips to distant nodes. A vote that is split is tried again in sequence.
	Parallel
)

// WithTTL sets how long a lock outlives a holder that dies: from 3 ms to 366
// days, in whole milliseconds. A holder that cannot renew gives up after the TTL
// or the guard time, whichever is shorter.
func WithTTL(ttl time.Duration) Option { return func(s *settings) { s.ttl = ttl } }

// WithFanout sets how the nodes are asked for a lock.
func WithFanout(fanout Fanout) Option { return func(s *settings) { s.fanout = fanout } }

// WithoutRenewal lets a lease run out after its TTL, unless [Lease.Extend] is called.
// A node that lost its data grants such a lock only once that TTL has passed. The lease's
// context ends sooner if no quorum has confirmed it for the guard time.
func WithoutRenewal() Option { return func(s *settings) { s.manual = true } }

// WithMaxHold ends a lease this long after it was taken, however it is renewed
// or extended. The default, 0, sets no cap.
func WithMaxHold(limit time.Duration) Option { return func(s *settings) { s.maxHold = limit } }

// WithMinHold keeps a lock taken for at least this long after it was acquired, even if
// it is unlocked sooner or its process dies. Then it frees itself. It stops a short
// job from running again on a host whose timer fires a moment later.
func WithMinHold(least time.Duration) Option { return func(s *settings) { s.minHold = least } }

// WithWeight has each call of a semaphore take this many permits, all or none: from 1 to 1,000.
func WithWeight(permits int) Option {
	return lockOption("WithWeight", func(s *settings) { s.weight = permits })
}

// WithDriftFactor sets by how much any two clocks may differ in rate. That share
// of the TTL, and 2 ms more, comes off a lease's validity. The default is 0.01.
func WithDriftFactor(factor float64) Option { return func(s *settings) { s.driftFactor = factor } }

// WithLabel stores up to 256 bytes with the lock, for [Client.Inspect] to show.
func WithLabel(label string) Option { return func(s *settings) { s.label = label } }

// WithPolling has Lock try again every 50 to 250 ms and in [Parallel], as redsync does, and not queue.
// Our queue keeps a busy lock for its own waiters, so give every client this for as
// long as another library's clients wait for the same names.
func WithPolling() Option { return func(s *settings) { s.polls, s.fanout = true, Parallel } }

// WithReentry lets a holder lock again, at no cost, with the context from
// [Locker.Do] or [Lease.Context]. Each call gives a lease of its own, and the last
// Unlock releases. Goroutines that share the context do not exclude each other.
func WithReentry() Option { return func(s *settings) { s.reentrant = true } }

// WithPrefix puts text before every key and channel. All clients of a key must
// use the same one, since the restart guard and the fencing counter are kept under
// it. It is for clients only.
func WithPrefix(prefix string) Option {
	return clientOption("WithPrefix", func(s *clientSettings) { s.prefix = prefix })
}

// WithGuardTime sets how long a node that lost its data grants nothing, which is also
// the longest that a lease outlasts an outage. All clients of a name must use the
// same. A short one is as safe as a long one; less than [MinGuardTime] counts as that.
// It is for clients only.
func WithGuardTime(guard time.Duration) Option {
	return clientOption("WithGuardTime", func(s *clientSettings) { s.Guard = guard })
}

// WithLogger reports lost locks, and nodes that lose or regain their vote.
// Without it the client is silent. It is for clients only.
func WithLogger(logger *slog.Logger) Option {
	return clientOption("WithLogger", func(s *clientSettings) { s.logger = logger })
}

// WithObserver reports each [Event]. It is for clients only.
func WithObserver(observer Observer) Option {
	return clientOption("WithObserver", func(s *clientSettings) { s.observer = observer })
}

// WithClock replaces the machine's clock, for tests. It is for clients only.
func WithClock(c clock.Clock) Option {
	return clientOption("WithClock", func(s *clientSettings) { s.clock = c })
}

// UnsafeNoGuard lets a node grant at once, whatever has happened to its data, and
// ignores other node lists. A restart or a flush can then give a lock two holders. It is
// for laptops and for tests that flush, and for clients only.
func UnsafeNoGuard() Option {
	return clientOption("UnsafeNoGuard", func(s *clientSettings) { s.NoGuard = true })
}

// UnsafeAllowEviction takes a mutex with a bare SET even on a node that may evict it,
// which is a little quicker. An evicted lock can have two holders. It is for clients only.
func UnsafeAllowEviction() Option {
	return clientOption("UnsafeAllowEviction", func(s *clientSettings) { s.AllowEviction = true })
}

// UnsafeAllowUnknownUptime counts the votes of nodes whose INFO is denied, or has
// no run_id or uptime. When such a node fails over or restarts from disk, a lock can
// have two holders. It is for clients only.
func UnsafeAllowUnknownUptime() Option {
	return clientOption("UnsafeAllowUnknownUptime", func(s *clientSettings) { s.AllowUnknownUptime = true })
}

func lockOption(name string, apply Option) Option {
	return func(s *settings) {
		if s.client != nil {
			s.optionErr = invalidf("%s is an option of a lock, not of the client", name)
		} else {
			apply(s)
		}
	}
}

func clientOption(name string, apply func(*clientSettings)) Option {
	return func(s *settings) {
		if s.client == nil {
			s.optionErr = invalidf("%s is an option of the client, not of a lock", name)
		} else {
			apply(s.client)
		}
	}
}

// with returns a copy of s that has the options applied.
func (s settings) with(options []Option) (*settings, error) {
	for _, option := range options {
		if option == nil {
			return &s, invalidf("an option is nil")
		}
		option(&s)
	}
	err := cmp.Or(s.optionErr, s.check())
	if s.client != nil {
		s.guard = max(s.client.Guard.Truncate(time.Millisecond), MinGuardTime)
		s.unguarded = s.client.NoGuard
	}
	s.ttl, s.client = s.ttl.Truncate(time.Millisecond), nil
	s.terms = holding.Terms{Validity: vote.Validity(s.ttl, s.driftFactor), MaxHold: s.maxHold, Renews: !s.manual}
	// No lease outlives its last confirmation by more than the guard time.
	switch confirmation := vote.Validity(s.guard, s.driftFactor); {
	case s.unguarded || s.ttl <= s.guard:
	case s.manual:
		s.terms.Confirmation = confirmation
	default:
		s.terms.Validity = confirmation
	}
	return &s, err
}

// ageToGrant is how long a node's data must have been intact for its grant to count.
func (s *settings) ageToGrant() time.Duration {
	if s.manual { // Its holder may go by Until alone.
		return vote.AgeToGrant(max(s.guard, s.ttl), s.driftFactor)
	}
	return vote.AgeToGrant(s.guard, s.driftFactor)
}

func (s *settings) check() error {
	switch {
	case !(s.driftFactor >= 0 && s.driftFactor < 1):
		return invalidf("the drift factor %v is not from 0 up to 1", s.driftFactor)
	case s.ttl > maxDuration:
		return invalidf("the TTL %v is over 366 days", s.ttl)
	case s.ttl <= 0 || vote.Validity(s.ttl.Truncate(time.Millisecond), s.driftFactor) <= 0:
		return invalidf("the TTL %v leaves no validity once clock drift is allowed for", s.ttl)
	case s.minHold < 0 || s.minHold > cmp.Or(s.maxHold, maxDuration) && s.maxHold >= 0:
		return invalidf("the minimum hold %v is not from 0 to the maximum hold, or 366 days", s.minHold)
	case s.weight < 1 || s.weight > store.MaxWeight:
		return invalidf("the weight %d is not from 1 to %d", s.weight, store.MaxWeight)
	case s.maxHold < 0:
		return invalidf("the maximum hold %v is negative", s.maxHold)
	case s.fanout != Sequential && s.fanout != Parallel:
		return invalidf("the fan-out %d is neither Sequential nor Parallel", s.fanout)
	case len(s.label) > maxLabelBytes:
		return invalidf("the label is over %d bytes", maxLabelBytes)
	}
	return nil
}

func (s *clientSettings) check() error {
	switch {
	case s.clock == nil:
		return invalidf("the clock is nil")
	case s.Guard < 0 || s.Guard > maxDuration:
		return invalidf("the guard time %v is not from 0 to 366 days", s.Guard)
	case len(s.prefix) > maxNameBytes:
		return invalidf("the prefix is over %d bytes", maxNameBytes)
	case strings.Contains(s.prefix, store.Marker):
		return invalidf("the prefix contains %q, which marks the library's own keys", store.Marker)
	}
	return nil
}

// keyLife is how long a new lock's keys live unless they are renewed.
func (s *settings) keyLife() time.Duration { return max(s.ttl, s.minHold) }

// firstValidity is how long after the start of its vote a new lease ends.
func (s *settings) firstValidity() time.Duration {
	return min(cmp.Or(s.terms.Confirmation, s.terms.Validity), cmp.Or(s.maxHold, maxDuration))
}

func (f Fanout) internal() quorum.Fanout {
	if f == Parallel {
		return quorum.AQuorum
	}
	return quorum.OneByOne
}
