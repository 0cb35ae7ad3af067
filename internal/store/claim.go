package store

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/transport"
)

// A Kind says whom a holder may share a key with.
type Kind string

// The kinds, with those from [Permits].
const (
	Exclusive Kind = "x"
	Read      Kind = "rl1:read"

	permitsKind = "rl1:permits:"
)

// Permits returns the kind of a semaphore with this many permits.
func Permits(count int) Kind { return Kind(permitsKind + strconv.Itoa(count)) }

// Permits returns a semaphore's number of permits, and 0 for other kinds.
func (k Kind) Permits() int {
	text, ok := strings.CutPrefix(string(k), permitsKind)
	if !ok {
		return 0
	}
	count, _ := strconv.Atoi(text)
	return count
}

// A Place is where a request stands among the waiters.
type Place string

// The places of requests that do not wait.
const (
	Last  Place = ""
	First Place = "!"
)

// InLine is the place of a ticket that stands for a number of waiting calls. It overtakes a few
// waiters that have left the lock free for as long as patience, unless one came before cutoff.
func InLine(ticket string, calls int, patience, cutoff time.Duration, channel string) Place {
	return Place(ticket + " " + strconv.Itoa(calls) + " " + strconv.FormatInt(patience.Milliseconds(), 10) + " " + TicketTime(cutoff.Microseconds()) + " " + channel)
}

// TicketTime returns how a ticket starts, for a time in Unix microseconds.
func TicketTime(microseconds int64) string { return fmt.Sprintf("%014x", max(microseconds, 0)) }

// ReadWakeUp decodes a message on a [WakeChannel]. standBy says that the ticket's turn is the next but one.
func ReadWakeUp(message string) (ticket string, standBy bool) { return strings.CutPrefix(message, "?") }

// A Claim is what a lock asks of each node. On the nodes, lock types differ in nothing else.
type Claim struct {
	Kind Kind
	keys redis.Args // each lock, then its queue
}

// NewClaim returns the claim to all of these keys.
func NewClaim(kind Kind, keys ...string) Claim {
	pairs := make(redis.Args, 0, 2*len(keys))
	for _, key := range keys {
		queue := key + Marker + "queue"
		pairs = append(pairs, queue[:len(key)], queue)
	}
	return Claim{Kind: kind, keys: pairs}
}

func (c Claim) plain() bool { return c.Kind == Exclusive && len(c.keys) == 2 }

func (c Claim) args(rest ...any) redis.Args {
	args := make(redis.Args, 2, 2+len(rest))
	if args[0], args[1] = len(c.keys)/2, string(Exclusive); c.Kind != Exclusive {
		args[1] = string(c.Kind)
	}
	return append(args, rest...)
}

func (c Claim) question(script *transport.Script, args ...any) Question {
	return Question{Script: script, Keys: c.keys, Args: c.args(args...)}
}

// Take asks for the lock. A no may come with a [Answer.Refusal].
func (c Claim) Take(value string, ttl time.Duration, place Place) Question {
	if !c.plain() || place != Last {
		return c.Retake(value, ttl, place)
	}
	return Question{Name: "SET", Keys: c.keys[:1], Args: redis.Args{value, "NX", "PX", ttl.Milliseconds()}}
}

// Retake is [Claim.Take] at the price of a script, for which every no gives its reason.
func (c Claim) Retake(value string, ttl time.Duration, place Place) Question {
	return c.question(takeScript, value, ttl.Milliseconds(), string(place))
}

// Renew asks for at least ttl more of life, where the value still is. See also [Answer.Broken].
func (c Claim) Renew(value string, ttl time.Duration) Question {
	q := c.question(renewScript, value, ttl.Milliseconds())
	q.Essential = true
	return q
}

// Broken reads a no to [Claim.Renew], and reports whether the value's broken marker is in its place.
func (a Answer) Broken() bool { return a.details.has(1, 0) && a.details.numbers[0] == 1 }

// Release removes a value that lives for ttl at most, and wakes the next waiters. A waiter
// that rolls back has its place again. Yes means that the node had the value.
func (c Claim) Release(value string, place Place, ttl time.Duration) Question {
	if c.plain() && place == Last {
		return durable(Question{Script: freeScript, Keys: c.keys, Args: redis.Args{value}}, ttl)
	}
	return durable(c.question(releaseScript, value, string(place), 0), ttl)
}

// Linger is [Claim.Release] that only has the value expire after this long, which is 1 ms or more.
func (c Claim) Linger(value string, life, ttl time.Duration) Question {
	return durable(c.question(releaseScript, value, "", life.Milliseconds()), ttl)
}

// Break replaces a value with its broken marker, which has the same life left; see [Answer.Life].
func (c Claim) Break(value string) Question { return c.question(breakScript, value, Broken(value)) }

// Life reads a yes to [Claim.Break]: how long the marker lives.
func (a Answer) Life() time.Duration {
	if !a.details.has(1, 0) {
		return 0
	}
	return milliseconds(a.details.numbers[0])
}

// Resume replaces a detached value with the resumer's. The node then refuses it to any
// other resumer, even if a late request brings it back.
func (c Claim) Resume(detached, value string, ttl time.Duration) Question {
	return c.resume(detached, value, ttl+time.Minute)
}

// Unresume undoes a [Claim.Resume].
func (c Claim) Unresume(detached, value string, ttl time.Duration) Question {
	return durable(c.resume(detached, value, 0), ttl)
}

func (c Claim) resume(detached, value string, markLife time.Duration) Question {
	parsed, _ := ParseValue(detached)
	q := c.question(resumeScript, detached, value, markLife.Milliseconds())
	q.Keys = slices.Concat(c.keys, redis.Args{c.keys[0].(string) + Marker + "resumed:" + parsed.ID})
	return q
}

// Leave gives up a ticket. Unless quiet, it wakes the next waiters.
func (c Claim) Leave(ticket string, quiet bool) Question {
	return durable(c.question(leaveScript, ticket, quiet), 0)
}

func durable(q Question, retryFor time.Duration) Question {
	q.Durable, q.RetryFor = true, retryFor
	return q
}

// Fence proposes a token. Yes means that the node has the value, and
// [Answer.Number] is the greatest proposal that it had before.
func (c Claim) Fence(prefix, value string, proposal int64) Question {
	q := c.question(fenceScript, value, proposal)
	q.Keys, q.counter = slices.Concat(c.keys, redis.Args{prefix + Marker + "fence"}), true
	return q
}

// Number reads an answer to [Claim.Fence] or [Claim.MarkDone]. It is 0 for the zero Answer.
func (a Answer) Number() int64 { return a.number }

// A Refusal is why a node did not grant.
type Refusal struct {
	// Wait is when the obstacle expires, or negative if that is unknown.
	Wait time.Duration
	// Obstacle is the start of the holder's value, the kind of the shares, or another resumer's value.
	Obstacle string
	// Free are permits to try instead, if the ones asked for are all that is in the way.
	Free Numbers
}

// Refusal reads a no to [Claim.Take] or [Claim.Resume].
func (a Answer) Refusal() Refusal {
	if !a.details.has(1, 2) {
		return Refusal{Wait: -1}
	}
	return Refusal{Wait: milliseconds(a.details.numbers[0]), Obstacle: a.details.texts[0], Free: Numbers(a.details.texts[1])}
}

// Inspect asks who holds a key; see [Answer.Contents].
func Inspect(key string) Question {
	q := NewClaim(Exclusive, key).question(inspectScript, "")
	q.numbers, q.texts = 1, 1
	return q
}

// Contents is what one node has of a lock.
type Contents struct {
	Kind    Kind
	Waiters int
	Copies  []Copy
}

// A Copy is a holder's value on one node.
type Copy struct {
	Value string
	// Life is negative for a key that never expires.
	Life time.Duration
}

// Contents reads an answer to [Inspect].
func (a Answer) Contents() Contents {
	numbers, texts := a.details.numbers, a.details.texts
	s := Contents{Kind: Kind(texts[0]), Waiters: int(numbers[0])}
	for i := 1; i < min(len(numbers), len(texts)); i++ {
		s.Copies = append(s.Copies, Copy{Value: texts[i], Life: milliseconds(numbers[i])})
	}
	return s
}

// milliseconds saturates: a foreign key can outlive the longest Duration.
func milliseconds(count int64) time.Duration {
	const most = int64(1<<62) / int64(time.Millisecond)
	return time.Duration(max(-1, min(count, most))) * time.Millisecond
}
