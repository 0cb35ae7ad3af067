package sim

import (
	"fmt"
	"time"
)

// A history is what the hosts saw. Its times are true time, from the start of the schedule.
type history struct {
	ttl, guard time.Duration
	nodeCount  int
	// change is how the hosts' lists differ, if they do.
	change event
	// healed is when the faults ended.
	healed time.Duration
	// struck has the faults that came while a lease was valid.
	struck  []event
	tenures []*tenure // in the order of their grants
	// amnesia is each time that a node came back with less than it had.
	amnesia []time.Duration
	// faults were seen as they happened.
	faults []error
}

// An event is a fault that coverage counts.
type event string

const (
	crashed        event = "crash"
	flushed        event = "flush"
	moved          event = "moved address"
	abandoned      event = "moved from a running server"
	swapped        event = "server swapped under its connections"
	allLost        event = "every node lost"
	policyChanged  event = "policy changed"
	lockEvicted    event = "lock evicted"
	markEvicted    event = "done mark evicted"
	counterEvicted event = "counter evicted"
	tableEvicted   event = "table evicted"
	recordEvicted  event = "record evicted"
	otherEvicted   event = "other key evicted"
	resizedByOne   event = "lists one node apart"
	resized        event = "lists grown or shrunk"
	replaced       event = "lists with a node replaced"
	barelyShared   event = "lists that share one node"
)

// A way is how a lease was come by.
type way string

const (
	byLock     way = "Lock"
	byTryLock  way = "TryLock"
	byDo       way = "Do"
	byElection way = "election"
	byReentry  way = "reentry"
	byResume   way = "Resume"
)

// A tenure is one lease.
type tenure struct {
	lock
	way way
	// list is that of its host.
	list int
	// pastGuard says that it was granted for longer than the guard time.
	pastGuard bool
	// holder numbers the grants from 1. A reentry has that of its outer lease.
	holder int
	// from is the grant, and to the last time that the lease was seen to be valid.
	// All leases are looked at on each grant, so no overlap goes unseen.
	from, to time.Duration
	handOver string
	tokens   []token
	job      *job
	// revoked is when the lock was taken away on undisturbed nodes, or 0.
	revoked time.Duration
}

func (t *tenure) String() string {
	return fmt.Sprintf("lease %d (%v by %v, valid %v to %v)", t.holder, t.lock, t.way, t.from, t.to)
}

// A token is the result of one call of Fence.
type token struct {
	value int64
	// clock is the holder's wall clock before the call, in microseconds.
	clock int64
	at    time.Duration
}

// A job is one run under OncePer.
type job struct {
	period, at time.Duration
	// recorded says that the run was confirmed while its lease was valid.
	recorded bool
}
