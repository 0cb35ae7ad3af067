package store

import (
	"crypto/rand"
	"time"

	"github.com/goredlock/go-redlock/internal/transport"
)

// LockCycle returns the commands that take, renew and release a lock of no one's, to
// show whether a node can run them.
func LockCycle(prefix string) []*transport.Command {
	const ttl = 2 * time.Second
	value := rand.Text()
	claim := NewClaim(Exclusive, prefix+Marker+"probe:"+value)
	release := claim.Release(value, "", 0).Command
	release.Durable = false
	return []*transport.Command{new(claim.Take(value, ttl, Last).Command), new(claim.Renew(value, 2*ttl).Command), &release}
}
