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

// DefaultTTL is the TTL of a lock without [WithTTL].
const DefaultTTL = 10 * time.Second

const (
	defaultDriftFactor = 0.01
	defaultGuardTime   = 30 * time.Second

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
	ttl, maxHold       time.Duration
	driftFactor        float64
	label              string
	fanout             Fanout
	manual, reentrant  bool
	client             *clientSettings // nil while a lock's options are applied
	misplacedOptionErr error
	// terms follow from the rest.
	terms holding.Terms
}

type clientSettings struct {
	trust.Policy
	clock     clock.Clock
	prefix    string
	guardTime time.Duration
	logger    *slog.Logger
	observer  Observer
}

// A Fanout is how the nodes are asked for a lock.
type Fanout int

// The fan-outs.
const (
	// Sequential asks one node after another, in the order given. It is the default.
	Sequential Fanout = iota
	// Parallel asks a quorum's worth at once, the quickest first. It saves round
	// trips to distant nodes.
	Parallel
)

// WithTTL sets how long a lock outlives a holder that dies: from 3 ms to 366
// days, in whole milliseconds. A TTL above the guard time also lengthens a
// restarted node's wait for its vote, so prefer renewal to a long one.
func WithTTL(ttl time.Duration) Option { return func(s *settings) { s.ttl = ttl } }

// WithFanout sets how the nodes are asked for a lock.
func WithFanout(fanout Fanout) Option { return func(s *settings) { s.fanout = fanout } }

// WithoutRenewal lets a lease run out after its TTL, unless [Lease.Extend] is called.
func WithoutRenewal() Option { return func(s *settings) { s.manual = true } }

// WithMaxHold ends a lease this long after it was taken, however it is renewed
// or extended. The default, 0, sets no cap.
func WithMaxHold(limit time.Duration) Option { return func(s *settings) { s.maxHold = limit } }

// WithDriftFactor sets by how much any two clocks may differ in rate. That share
// of the TTL, and 2 ms more, comes off a lease's validity. The default is 0.01.
func WithDriftFactor(factor float64) Option { return func(s *settings) { s.driftFactor = factor } }

// WithLabel stores up to 256 bytes with the lock, for [Client.Inspect] to show.
func WithLabel(label string) Option { return func(s *settings) { s.label = label } }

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

// WithGuardTime sets how long a node that restarted or failed over grants
// nothing. It must be no shorter than the longest TTL that any client uses for the
// same names. The default is 30 s; a lock whose own TTL is longer waits for that.
// It is for clients only.
func WithGuardTime(guard time.Duration) Option {
	return clientOption("WithGuardTime", func(s *clientSettings) { s.guardTime = guard })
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

// UnsafeAllowEviction counts the votes of nodes that may evict keys. An evicted
// lock can have two holders. It is for clients only.
func UnsafeAllowEviction() Option {
	return clientOption("UnsafeAllowEviction", func(s *clientSettings) { s.AllowEviction = true })
}

// UnsafeAllowUnknownUptime counts the votes of nodes whose INFO is denied, or has
// no run_id or uptime. When such a node restarts, a lock can have two holders. It
// is for clients only.
func UnsafeAllowUnknownUptime() Option {
	return clientOption("UnsafeAllowUnknownUptime", func(s *clientSettings) { s.AllowUnknownUptime = true })
}

func clientOption(name string, apply func(*clientSettings)) Option {
	return func(s *settings) {
		if s.client == nil {
			s.misplacedOptionErr = invalidf("%s is an option of the client, not of a lock", name)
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
	err := cmp.Or(s.misplacedOptionErr, s.check())
	s.ttl, s.client = s.ttl.Truncate(time.Millisecond), nil
	s.terms = holding.Terms{Validity: vote.Validity(s.ttl, s.driftFactor), MaxHold: s.maxHold, Renews: !s.manual}
	return &s, err
}

func (s *settings) check() error {
	switch {
	case !(s.driftFactor >= 0 && s.driftFactor < 1):
		return invalidf("the drift factor %v is not from 0 up to 1", s.driftFactor)
	case s.ttl > maxDuration:
		return invalidf("the TTL %v is over 366 days", s.ttl)
	case s.ttl <= 0 || vote.Validity(s.ttl.Truncate(time.Millisecond), s.driftFactor) <= 0:
		return invalidf("the TTL %v leaves no validity once clock drift is allowed for", s.ttl)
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
	case s.guardTime < 0 || s.guardTime > maxDuration:
		return invalidf("the guard time %v is not from 0 to 366 days", s.guardTime)
	case len(s.prefix) > maxNameBytes:
		return invalidf("the prefix is over %d bytes", maxNameBytes)
	case strings.Contains(s.prefix, store.Marker):
		return invalidf("the prefix contains %q, which marks the library's own keys", store.Marker)
	}
	return nil
}

// firstValidity is how long after the start of its vote a new lease ends.
func (s *settings) firstValidity() time.Duration {
	return min(s.terms.Validity, cmp.Or(s.maxHold, maxDuration))
}

func (f Fanout) internal() quorum.Fanout {
	if f == Parallel {
		return quorum.AQuorum
	}
	return quorum.OneByOne
}
