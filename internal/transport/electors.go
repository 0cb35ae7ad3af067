package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
	"github.com/goredlock/go-redlock/internal/vote"
)

const (
	queryTimeout = time.Second
	mostElectors = 1024
	// spareQueries are made beyond a majority, so that an elector that has just failed costs no time.
	spareQueries = 2
)

// electors are the servers that choose a master: Sentinels, or a cluster's masters. It takes a
// majority of them. One's word is not enough: after a fail-over the old master keeps its
// role and its clients for a while, and an elector that was cut off still names it.
type electors struct {
	seeds []string
	dial  Dialer
	query func(ctx context.Context, conn redis.Conn, address string) (opinion, error)
	clock clock.Clock
	// A query goes on after a majority has answered, since cancelling it would close its connection. It ends with life.
	life    context.Context
	stop    context.CancelFunc
	queries sync.WaitGroup

	mu    sync.Mutex
	known []string // by the last majority, whose own addresses come first
	conns map[string]*redis.Pool
}

// An opinion is what one server says.
type opinion struct {
	// id is empty if it is no elector itself.
	id, choice string
	// others are the other electors that it knows of.
	others []string
	// size is how many electors it says that there are, and members the ids of all the servers that it knows.
	size    int
	members []string

	address string
	err     error
}

// A majority is the opinion that won, and the ids of those who share it.
type majority struct {
	*opinion
	ids []string
}

// A disagreement is the lack of a majority.
type disagreement struct {
	size   int
	failed []string
	// cause is the first failure, if no server answered.
	cause error
}

func (d *disagreement) Error() string {
	if d.cause != nil {
		return "none names the master: " + d.cause.Error()
	}
	text := fmt.Sprintf("no majority of the %d agrees on the master", d.size)
	if len(d.failed) > 0 {
		text += "; these do not answer: " + strings.Join(d.failed, ", ")
	}
	return text
}

func (d *disagreement) Unwrap() error { return d.cause }

func newElectors(c clock.Clock, seeds []string, dial Dialer) *electors {
	e := &electors{seeds: seeds, dial: dial, clock: c, conns: map[string]*redis.Pool{}}
	e.life, e.stop = context.WithCancel(context.Background())
	return e
}

// choice returns what a majority says, of at least this many electors. It then goes on
// listening, for about as long again and the grace, if that is not 0.
func (e *electors) choice(ctx context.Context, atLeast int, grace time.Duration) (majority, error) {
	began := e.clock.Now()
	e.mu.Lock()
	candidates := distinct(e.known, e.seeds)
	e.mu.Unlock()
	var (
		opinions          = make(chan *opinion, mostElectors)
		ids, backers      = map[string][]string{}, map[string][]string{}
		named             []string
		failure           disagreement
		asked, lead, size int
	)
	for heard := 0; ; heard++ {
		wanted := vote.Majority(max(size, atLeast, len(candidates))).Quorum() + spareQueries
		for ; asked < len(candidates) && asked-heard+lead < wanted; asked++ {
			e.ask(candidates[asked], opinions)
		}
		if heard == asked {
			if failure.size = max(size, atLeast); size > 0 {
				failure.cause = nil
			}
			return majority{}, &failure
		}
		var o *opinion
		select {
		case o = <-opinions:
		case <-ctx.Done():
			return majority{}, context.Cause(ctx)
		}
		if o.err != nil {
			failure.failed, failure.cause = append(failure.failed, o.address), cmp.Or(failure.cause, o.err)
			continue
		}
		candidates, named, size = distinct(candidates, o.others), distinct(named, o.others), max(size, o.size)
		if o.id == "" || slices.Contains(ids[o.choice], o.id) {
			continue
		}
		ids[o.choice], backers[o.choice] = append(ids[o.choice], o.id), append(backers[o.choice], o.address)
		if lead = max(lead, len(ids[o.choice])); lead >= vote.Majority(max(size, atLeast)).Quorum() {
			e.keep(distinct(backers[o.choice], named), e.seeds)
			won := majority{o, ids[o.choice]}
			if won.size = size; grace > 0 {
				e.hearRest(ctx, &won, opinions, asked-heard-1, grace+e.clock.Now().Sub(began))
			}
			return won, nil
		}
	}
}

func (e *electors) hearRest(ctx context.Context, won *majority, opinions <-chan *opinion, rest int, limit time.Duration) {
	ctx, cancel := timing.WithTimeout(ctx, e.clock, limit, errSilent)
	defer cancel()
	for range rest {
		select {
		case o := <-opinions:
			if o.err == nil && o.id != "" && o.choice == won.choice {
				won.ids = distinct(won.ids, []string{o.id})
			}
		case <-ctx.Done():
			return
		}
	}
}

// distinct joins two lists, up to the limit.
func distinct(first, second []string) []string {
	all := slices.Clone(first)
	for _, address := range second {
		if len(all) < mostElectors && !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	return all
}

// ask asks one server, in the background.
func (e *electors) ask(address string, opinions chan<- *opinion) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.life.Err() != nil {
		opinions <- &opinion{address: address, err: errClosed}
		return
	}
	if e.conns[address] == nil {
		e.conns[address] = &redis.Pool{
			MaxIdle:     1,
			DialContext: func(ctx context.Context) (redis.Conn, error) { return e.dial(ctx, address) },
		}
	}
	conns := e.conns[address]
	e.queries.Go(func() { opinions <- e.opinion(conns, address) })
}

func (e *electors) opinion(conns *redis.Pool, address string) *opinion {
	ctx, cancel := timing.WithTimeout(e.life, e.clock, queryTimeout, errors.New("no answer in "+queryTimeout.String()))
	defer cancel()
	var o opinion
	// A connection that has been idle may have been closed meanwhile.
	for tries := 1 + conns.IdleCount(); tries > 0; tries-- {
		conn, err := conns.GetContext(ctx)
		if err == nil {
			o, err = e.query(ctx, conn, address)
			_ = conn.Close()
		}
		if o.address, o.err = address, err; err != nil && ctx.Err() != nil {
			o.err = context.Cause(ctx)
		}
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return &o
}

// keep remembers the known electors, and hangs up on all but those and the others.
func (e *electors) keep(known, others []string) {
	var unwanted []*redis.Pool
	e.mu.Lock()
	e.known = known
	for address, conns := range e.conns {
		if !slices.Contains(others, address) && !slices.Contains(known, address) {
			unwanted = append(unwanted, conns)
			delete(e.conns, address)
		}
	}
	e.mu.Unlock()
	for _, conns := range unwanted {
		_ = conns.Close()
	}
}

func (e *electors) close() {
	e.mu.Lock()
	e.stop() // No query starts after this.
	e.mu.Unlock()
	e.queries.Wait()
	e.keep(nil, nil)
}
