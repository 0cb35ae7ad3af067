package transport

import (
	"context"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/clock"
)

// ConfirmationLife is how long a managed master counts after a check has confirmed it.
const ConfirmationLife = 3 * time.Second

// A Dialer connects to a server and logs in. It is a function, so that no way of
// printing an endpoint shows a password.
type Dialer func(ctx context.Context, address string) (redis.Conn, error)

// A Login returns the command that logs in with the present credentials.
type Login func(context.Context) (*Command, error)

// An Endpoint says how to find one node's master and connect to it. It is immutable.
type Endpoint struct {
	name       string
	dial       Dialer
	newLocator func(clock.Clock) locator
	// manager names those who choose the master and must keep confirming it, or is empty.
	manager string
	// seeds are set for a whole cluster, and tag for one of its slots.
	seeds []string
	tag   string
	login Login
}

// A locator finds a node's master for one link. Each kind of node has its own.
type locator interface {
	master(context.Context) (location, error)
	close()
}

// A location is where a master is.
type location struct {
	address string
	// asOf is from before its managers were asked.
	asOf clock.Instant
	// contested says that the majority for it needs its own word, so that the master before it may have one too.
	contested bool
}

// Fixed returns the endpoint of a master that is always at one address.
func Fixed(name, address string, dial Dialer) *Endpoint {
	return &Endpoint{name: name, dial: dial, newLocator: func(clock.Clock) locator { return fixedAddress(address) }}
}

// WithLogin returns an endpoint whose open connections log in anew about once a minute.
func (e Endpoint) WithLogin(login Login) *Endpoint {
	e.login = login
	return &e
}

// IsCluster reports whether the endpoint is a whole cluster.
func (e *Endpoint) IsCluster() bool { return e.seeds != nil }

// String returns the node's name in errors and reports.
func (e *Endpoint) String() string { return e.name }

type fixedAddress string

func (a fixedAddress) master(context.Context) (location, error) {
	return location{address: string(a)}, nil
}

func (fixedAddress) close() {}
