// Package faultrun checks the library's promise on real servers. Its test has
// client processes take every type of lock while nodes, links and clients fail,
// and gives what they held to [Check]. It does so on one, three and five nodes at once.
//
// Nodes are paused, killed, restarted empty or from snapshots, flushed, filled until
// they evict, and replaced behind their address. TTLs differ, and some exceed the
// guard time. Lists differ by one node. The faults stay within what the library
// promises: no client is new while no running node has the founding.
//
// A longer run, or the faults of an earlier one:
//
//	go test ./faultrun -v -timeout 30m -run TestFaultRun -fault-run 10m -fault-seed 7
package faultrun

import (
	"fmt"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// An Instant is a reading of the wall clock, which the processes of one host
// share, in nanoseconds since the Unix epoch.
type Instant int64

func (t Instant) String() string { return time.Unix(0, int64(t)).Format("15:04:05.000000") }

// A Claim is what a lease is for.
type Claim struct {
	Names []string
	Mode  redlock.Mode
	// Permits is a semaphore's limit.
	Permits int
}

// A Tenure is the time for which one lease entitled its holder to work.
type Tenure struct {
	ID string
	Claim
	// From is after the grant. To is before the release, and no later than the
	// lease's end, so it can precede From if the holder was paused.
	From, To Instant
	// Token is 0 without a fencing token.
	Token int64
	// Resumed is the tenure whose hand-over this one took, if any.
	Resumed string
}

// start is the first instant at which the lease is known to have been valid. It is always before To.
func (t Tenure) start() Instant { return min(t.From, t.To-1) }

func (t Tenure) String() string {
	text := fmt.Sprintf("%s held %q (%v) from %v to %v", t.ID, t.Names, t.Mode, t.From, t.To)
	if t.Token != 0 {
		text += fmt.Sprint(", with token ", t.Token)
	}
	if t.Resumed != "" {
		text += ", resuming " + t.Resumed
	}
	return text
}
