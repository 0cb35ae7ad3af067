// Package redlock has locks for services that must not run the same work twice. They are
// held on one Redis, on a cluster, or on a quorum of independent masters.
//
// [Open] a [Client], name a lock with [Client.Mutex], and run the work in
// [Locker.Do]. A held lock is a [Lease]: it renews itself, and its context ends
// before anyone else can enter.
//
// A process can be paused past its lease between checking that context and a
// write. Only a token from [Lease.Fence], checked by the resource, covers that.
//
// Everything here is safe for concurrent use.
package redlock
