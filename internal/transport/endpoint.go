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

// An Endpoint says how to find one node's master and connect to it. It is immutable.
type Endpoint struct {
	name       string
	dial       Dialer
	newLocator func(clock.Clock) locator
	// managed says that others choose the master, and must keep confirming it.
	managed bool
}

// A locator finds a node's master for one link. Each kind of node has its own.
type locator interface {
	master(context.Context) (address string, err error)
	close()
}

// Fixed returns the endpoint of a master that is always at one address.
func Fixed(name, address string, dial Dialer) *Endpoint {
	return &Endpoint{name: name, dial: dial, newLocator: func(clock.Clock) locator { return fixedAddress(address) }}
}

// String returns the node's name in errors and reports.
func (e *Endpoint) String() string { return e.name }

type fixedAddress string

func (a fixedAddress) master(context.Context) (string, error) { return string(a), nil }

func (fixedAddress) close() {}
