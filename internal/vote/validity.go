package vote

import "time"

// Limit is how long a vote may stay open, whatever the TTL. It bounds how long a
// grant that a node has forgotten can still be counted.
const Limit = 2 * time.Second

// Drift returns by how much two clocks may disagree after d. The fixed part
// covers the nodes' millisecond expiry.
func Drift(d time.Duration, factor float64) time.Duration {
	return time.Duration(float64(d)*factor) + 2*time.Millisecond
}

// Validity returns how long after the start of a vote its lease is valid.
func Validity(ttl time.Duration, factor float64) time.Duration { return ttl - Drift(ttl, factor) }

// AgeToGrant returns how long a node's data must have been intact for its grant
// to count: by then every lease that it may have forgotten is over. longest is
// how long any of those outlives its last confirmation.
func AgeToGrant(longest time.Duration, factor float64) time.Duration {
	age := max(longest, Limit)
	return age + Drift(age, factor)
}

// AgeToRenew is [AgeToGrant] for a renewal, which need only outwait a rival's open vote.
func AgeToRenew(factor float64) time.Duration { return Limit + Drift(Limit, factor) }
