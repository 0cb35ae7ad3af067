package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/clock"
)

// sentinels is the locator of a master that Sentinels manage.
type sentinels struct {
	*electors
	masterName string
	// size is how many there were at the last majority. One that has restarted and
	// knows no other must not be a majority of one.
	size atomic.Int64
}

// ViaSentinels returns the endpoint of the master that the Sentinels at these addresses name.
func ViaSentinels(name, masterName string, addresses []string, dialSentinel, dialMaster Dialer) *Endpoint {
	return &Endpoint{name: name, dial: dialMaster, manager: "sentinel", newLocator: func(c clock.Clock) locator {
		s := &sentinels{electors: newElectors(c, addresses, dialSentinel), masterName: masterName}
		s.query = s.askSentinel
		return s
	}}
}

func (s *sentinels) master(ctx context.Context) (location, error) {
	began := s.clock.Now()
	won, err := s.choice(ctx, max(len(s.seeds), int(s.size.Load())), 0)
	switch d, disagree := errors.AsType[*disagreement](err); {
	case err == nil:
		s.size.Store(int64(won.size))
		return location{address: won.choice, asOf: began}, nil
	case disagree && d.cause == nil && len(d.failed) > 0:
		err = fmt.Errorf("%w; if those are gone for good, run SENTINEL RESET %s on each of the rest, half a minute apart", err, s.masterName)
	case HasCode(err, "NOAUTH"):
		err = fmt.Errorf("%w; the Sentinels' own login goes in sentinel_username and sentinel_password", err)
	}
	return location{}, err
}

func (s *sentinels) askSentinel(ctx context.Context, conn redis.Conn, _ string) (o opinion, err error) {
	master, err := redis.Strings(redis.DoContext(conn, ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", s.masterName))
	switch {
	case errors.Is(err, redis.ErrNil):
		return o, fmt.Errorf("no master is called %q", s.masterName)
	case err != nil:
		return o, err
	case len(master) != 2:
		return o, ErrNonsense
	}
	o.choice = net.JoinHostPort(master[0], master[1])
	if o.id, err = redis.String(redis.DoContext(conn, ctx, "SENTINEL", "MYID")); err != nil {
		return o, err
	}
	others, err := redis.Values(redis.DoContext(conn, ctx, "SENTINEL", "SENTINELS", s.masterName))
	for _, other := range others {
		fields, err := redis.StringMap(other, nil)
		if err != nil {
			return o, err
		}
		if fields["port"] != "0" { // That is the entry of one that another has replaced at its address.
			o.others = append(o.others, net.JoinHostPort(fields["ip"], fields["port"]))
		}
	}
	o.size = len(o.others) + 1
	return o, err
}
