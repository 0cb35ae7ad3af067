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
	// wipes is each time that this left a quorum without the marks that it once had.
	wipes []time.Duration
	calls []*call // in the order of their starts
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
	// A lock is passed on in no time, so grants also say what came first. number counts every
	// lease from 1, and endedBy is the number of the first that was granted after its end, or 0.
	number, endedBy int
	handOver        string
	tokens          []token
	// minHold is the time before which nobody else may have the lock, or 0.
	minHold time.Duration
	// maxHold is the longest that it may be valid, or 0.
	maxHold time.Duration
	// passed says that it has the validity of the lease before it on its host, and so no vote of its own.
	passed bool
	// revoked is when the lock was taken away on undisturbed nodes, or 0.
	revoked time.Duration
}

// lastsUntil reports whether the lease was still valid when a later one was granted.
func (t *tenure) lastsUntil(later *tenure) bool {
	return t.to >= later.from && (t.endedBy == 0 || t.endedBy > later.number)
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

// A span is a range of times, with both its ends.
type span struct{ from, to time.Duration }

func (s span) has(at time.Duration) bool { return s.from <= at && at <= s.to }

// A job is what OncePer is asked to run.
type job struct {
	name       string
	period     time.Duration
	atMostOnce bool
}

// An outcome is how a call of OncePer ended.
type outcome string

const (
	recorded outcome = "job recorded"
	skipped  outcome = "job skipped"
	failed   outcome = "job failed"
	refused  outcome = "job refused for its clock"
	// unsure is any other error, or a lease that was lost: the mark may have been written.
	unsure outcome = "job in doubt"
	// dropped is an error after the job succeeded, while the lease was still valid.
	dropped outcome = "mark given up"
)

// A call is one of OncePer.
type call struct {
	job
	span
	outcome   outcome
	namesTick bool
	// starts has the start of its period, as a wall clock time. That is known
	// only roughly if the host's clock crossed into another period during the call.
	starts span
	// nodeClocks has every wall clock time that a node can have shown during the call.
	nodeClocks span
	// run is from the start of the job to the last time that it saw its context live, or nil.
	run *span
}

func (c *call) String() string {
	return fmt.Sprintf("call for %q from %v to %v (%s, period %d of %v)", c.name, c.from, c.to, c.outcome, c.starts.from/c.period, c.period)
}
