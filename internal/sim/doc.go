// Package sim runs the real client and the real scripts under seeded faults, on
// embedded nodes and fake time. It consists of tests alone.
//
//	go test ./internal/sim                                          # a quick, fixed batch
//	go test ./internal/sim -timeout 3h -v -run TestSchedules -schedules 100000
//	go test ./internal/sim -v -run TestSchedules -seed 39           # one schedule, with its trace
//
// A run uses one core. Give each of several processes its own -first-seed to share a range.
//
// # Schedules
//
// A seed chooses a scenario, one to five nodes, their eviction policies, the TTL, the
// guard time, the latencies, and each clock's rate and offset. Every third seed runs
// workers that use every lock type, and run jobs, while faults strike at random:
//
//   - Packets are delayed, stalled or lost in either direction, and connections are
//     reset with requests still on their way.
//   - Nodes freeze, are flushed, and restart empty, intact or from a stale snapshot,
//     one at a time or all at once. An address moves to another server, or the server
//     is swapped under its open connections.
//   - Nodes change their policy, and evict locks, marks, the counter, the table or the record.
//   - Hosts are stopped or suspended, set their wall clocks, leave and join. Their TTLs
//     may differ and exceed the guard time, and they may be on two different node lists.
//     Around jobs, a host's clock may be wrong by as much as two days.
//
// The other seeds steer towards one known race each, with seeded timing; -scenario
// picks one by name. Then the faults end, and each host must get a lock.
//
// # Limits
//
// The faults stay within what the library promises, so an overlap is a bug in it:
//
//   - Nodes' clocks do not jump, all clocks keep within the drift factor, the hosts
//     of a schedule have one guard time, and nobody deletes a lock's key.
//   - While lists differ by more than one added node, every host reaches every
//     shared node that runs, and one of those keeps its data.
//   - The last founding is lost only if no host is new, or none is ever cut off or paused.
//   - A change under an open connection gets its time to be noticed. A node evicts
//     nothing for 5 s after its policy changes, and a server that lost its address but
//     still answers meets no rival for 30 s. One that is swapped in during an exchange is empty.
//
// Sentinel, replicas, maxmemory errors and TLS are not simulated.
//
// # Checks
//
// One checker judges every history, on true time:
//
//   - Valid leases overlap only as readers, or with weights that add up to no more than the permits.
//   - A hand-over is resumed once at most.
//   - A holder has one token, above every earlier holder's. The exception is the
//     documented one: a node lost data, and the earlier token is ahead of the holder's clock.
//   - A job never runs twice at once. It runs again in a period only if the earlier
//     call got an error or lost its lease, and with AtMostOnce not even then. The exception
//     is a quorum that lost its data at once: before the marks were copied back to any of it.
//   - A mark is not given up while its lease lasts, and healthy nodes are given the marks.
//   - A call skips its job without an error only after a success, or a call with
//     AtMostOnce that may have left its mark, for that period or a later one.
//   - No call runs or skips a period that is beyond the tolerance of every node's clock.
//   - On undisturbed nodes, a lock that is broken or deleted is not renewed, small calls
//     do not starve a large one, and a minimum hold lasts for its time and then ends.
//   - A lease ends by its maximum hold. A lock that goes from call to call within a host
//     keeps no other host waiting for long, even one that is far away.
//   - Errors have a documented reason, and a closed client leaves no goroutine.
//
// # Replay
//
// A failure prints its seed; so does a panic, in its traceback. The seed fixes
// every random choice, the library's included, but Go's scheduler still orders the
// goroutines that are ready at one instant, and picks among the ready cases of a
// select. So a replay is likely, not certain: about nine in ten seeds gave the same
// trace twice running on a busy machine. The race detector shuffles goroutines on
// purpose, so replay without it, and add -count 20 if a failure does not come back.
package sim
