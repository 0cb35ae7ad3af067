package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/vote"
)

const (
	sentinelTimeout = time.Second
	maxSentinels    = 64
)

// sentinels finds a master by majority. One Sentinel's word is not enough: after
// a fail-over the old master keeps its role and its clients for a while, and a
// Sentinel that was cut off still names it.
type sentinels struct {
	masterName string
	addresses  []string
	dial       Dialer
	clock      clock.Clock
	// A query goes on after a majority has answered, since cancelling it would close its connection. It ends with life.
	life    context.Context
	stop    context.CancelFunc
	queries sync.WaitGroup

	mu         sync.Mutex
	discovered []string // the others that the last majority knew of
	size       int      // how many there are, by its word
	conns      map[string]*redis.Pool
}

// An opinion is what one Sentinel says.
type opinion struct {
	id, master string
	others     []string
	err        error
}

// ViaSentinels returns the endpoint of the master that the Sentinels at these addresses name.
func ViaSentinels(name, masterName string, addresses []string, dialSentinel, dialMaster Dialer) *Endpoint {
	return &Endpoint{name: name, dial: dialMaster, managed: true, newLocator: func(c clock.Clock) locator {
		s := &sentinels{masterName: masterName, addresses: addresses, dial: dialSentinel, clock: c, conns: map[string]*redis.Pool{}}
		s.life, s.stop = context.WithCancel(context.Background())
		return s
	}}
}

func sentinelError(format string, args ...any) error {
	return fmt.Errorf("%w: %w", errSentinel, fmt.Errorf(format, args...))
}

// master returns the address that most of the Sentinels name, counting those
// that the URL lists and those that they know of.
func (s *sentinels) master(ctx context.Context) (string, error) {
	var asked, known []string
	opinions := make(chan opinion, maxSentinels)
	ask := func(addresses []string) {
		for _, address := range addresses {
			if len(asked) < maxSentinels && !slices.Contains(asked, address) {
				asked = append(asked, address)
				s.consult(address, opinions)
			}
		}
	}
	s.mu.Lock()
	// A Sentinel that has restarted and knows no other must not be a majority of one.
	first, sizeBefore := slices.Concat(s.addresses, s.discovered), s.size
	s.mu.Unlock()
	ask(first)

	var failure error
	size, backers := len(s.addresses), map[string][]string{}
	for heard := 0; heard < len(asked); heard++ {
		var o opinion
		select {
		case o = <-opinions:
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
		if o.err != nil {
			failure = cmp.Or(failure, o.err)
			continue
		}
		ask(o.others)
		known = append(known, o.others...)
		size = max(size, len(o.others)+1)
		if !slices.Contains(backers[o.master], o.id) {
			backers[o.master] = append(backers[o.master], o.id)
		}
		if len(backers[o.master]) >= vote.Majority(max(size, sizeBefore)).Quorum() {
			s.keep(known, size)
			return o.master, nil
		}
	}
	if len(backers) == 0 {
		return "", sentinelError("none names the master: %w", failure)
	}
	return "", sentinelError("no majority of the %d agrees on the master", max(size, sizeBefore))
}

func (s *sentinels) opinion(ctx context.Context, conns *redis.Pool) opinion {
	ctx, cancel := timing.WithTimeout(ctx, s.clock, sentinelTimeout, errors.New("no answer in "+sentinelTimeout.String()))
	defer cancel()
	o, err := s.query(ctx, conns)
	if o.err = err; err != nil && ctx.Err() != nil {
		o.err = context.Cause(ctx)
	}
	return o
}

func (s *sentinels) query(ctx context.Context, conns *redis.Pool) (o opinion, err error) {
	conn, err := conns.GetContext(ctx)
	if err != nil {
		return o, err
	}
	defer conn.Close()
	master, err := redis.Strings(redis.DoContext(conn, ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", s.masterName))
	switch {
	case errors.Is(err, redis.ErrNil):
		return o, fmt.Errorf("no master is called %q", s.masterName)
	case err != nil:
		return o, err
	case len(master) != 2:
		return o, ErrNonsense
	}
	o.master = net.JoinHostPort(master[0], master[1])
	if o.id, err = redis.String(redis.DoContext(conn, ctx, "SENTINEL", "MYID")); err != nil {
		return o, err
	}
	others, err := redis.Values(redis.DoContext(conn, ctx, "SENTINEL", "SENTINELS", s.masterName))
	for _, other := range others {
		fields, err := redis.StringMap(other, nil)
		if err != nil {
			return o, err
		}
		o.others = append(o.others, net.JoinHostPort(fields["ip"], fields["port"]))
	}
	return o, err
}

// consult asks one Sentinel, in the background.
func (s *sentinels) consult(address string, opinions chan<- opinion) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		opinions <- opinion{err: errClosed}
		return
	}
	if s.conns[address] == nil {
		s.conns[address] = &redis.Pool{
			MaxIdle:     1,
			DialContext: func(ctx context.Context) (redis.Conn, error) { return s.dial(ctx, address) },
		}
	}
	conns := s.conns[address]
	s.queries.Go(func() { opinions <- s.opinion(s.life, conns) })
}

// keep remembers these Sentinels beside the listed ones, and hangs up on the rest.
func (s *sentinels) keep(discovered []string, size int) {
	var unwanted []*redis.Pool
	s.mu.Lock()
	s.discovered, s.size = discovered, size
	for address, conns := range s.conns {
		if !slices.Contains(s.addresses, address) && !slices.Contains(discovered, address) {
			unwanted = append(unwanted, conns)
			delete(s.conns, address)
		}
	}
	s.mu.Unlock()
	for _, conns := range unwanted {
		_ = conns.Close()
	}
}

func (s *sentinels) close() {
	s.mu.Lock()
	s.stop() // No query starts after this.
	s.mu.Unlock()
	s.queries.Wait()
	s.mu.Lock()
	all := slices.Collect(maps.Values(s.conns))
	s.mu.Unlock()
	for _, conns := range all {
		_ = conns.Close()
	}
}
