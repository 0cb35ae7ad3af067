package store

import (
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/transport"
)

// Done marks and the fencing counter outlive any lease, so no holder puts them back
// on a node that has lost its data. They are copied from the other nodes instead.

// DoneSuffix ends the key of each done mark.
const DoneSuffix = Marker + "done"

// MarkDone records for a while that the job behind the claim's first key is done
// for the period with this start, in Unix ms. [Answer.Number] is the start that
// was recorded before. A start of 0 only asks for that.
func (c Claim) MarkDone(start int64, life time.Duration) Question {
	return RaiseMark(c.keys[0].(string)+DoneSuffix, start, life)
}

// RaiseMark is [Claim.MarkDone] for a mark's own key.
func RaiseMark(key string, start int64, life time.Duration) Question {
	return Question{Script: doneScript, Keys: redis.Args{key}, Args: redis.Args{start, life.Milliseconds()}, counter: true}
}

// Life asks for how many ms a key has left.
func Life(key string) *transport.Command {
	return &transport.Command{Name: "PTTL", Keys: redis.Args{key}}
}

// CopyClaim is the lock, on one node, of the client that copies to it.
func CopyClaim(prefix string) Claim { return NewClaim(Exclusive, prefix+Marker+"copying") }

// SetRestored records that a generation has been given the marks of a list's other nodes.
func SetRestored(prefix, list, generation string) *transport.Command {
	return &transport.Command{Name: "HSET", Keys: redis.Args{recordKey(prefix)}, Args: redis.Args{restoredField + list, generation}}
}
