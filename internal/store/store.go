// Package store is everything that the nodes see: keys, values, scripts and the
// shapes of their replies. docs/storage.md describes the formats, which later
// releases must honour.
package store

import (
	"slices"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/transport"
)

// Marker is in every key and channel that is not a lock.
const Marker = "~redlock:"

// A Question is a command that a node answers with yes or no.
type Question struct {
	transport.Command
	// numbers and texts are the least that an answer's details hold.
	numbers, texts int
	// counter questions are answered with one number, n for a yes and -1-n for a no.
	counter bool
}

// An Answer is a node's reply to a [Question].
type Answer struct {
	Yes bool
	// Repeat says that the node may have had the question before.
	Repeat  bool
	number  int64
	details *details
}

type details struct {
	numbers []int64
	texts   []string
}

// Again returns the command to send if the question may have run already.
func (q *Question) Again() *transport.Command {
	if q.Script != nil {
		return &q.Command
	}
	// A second SET NX would take our own value for a rival's.
	claim := NewClaim(Exclusive, q.Keys[0].(string))
	return &transport.Command{Script: takeScript, Keys: claim.keys, Args: claim.args(q.Args[0], q.Args[3], string(Last))}
}

// Read decodes a reply to the question, or to [Question.Again].
func (q *Question) Read(reply transport.Reply) (Answer, error) {
	answer := Answer{Repeat: reply.Repeat}
	if reply.Err != nil {
		return answer, reply.Err
	}
	verdict := reply.Value
	if q.Script == nil && !reply.Repeat {
		if answer.Yes = verdict == "OK"; !answer.Yes && verdict != nil {
			return answer, transport.ErrNonsense
		}
		return answer, nil
	}
	if q.counter {
		const exactInLua = 1<<53 - 1
		number, ok := verdict.(int64)
		if answer.Yes, answer.number = number >= 0, max(number, -1-number); !ok || answer.number >= exactInLua {
			return Answer{}, transport.ErrNonsense
		}
		return answer, nil
	}
	if fields, ok := verdict.([]any); ok && len(fields) > 0 {
		verdict, answer.details = fields[0], readDetails(fields[1:])
	}
	answer.Yes = verdict == int64(1)
	if !answer.Yes && verdict != int64(0) || !answer.details.has(q.numbers, q.texts) {
		return Answer{}, transport.ErrNonsense
	}
	return answer, nil
}

func readDetails(fields []any) *details {
	d := new(details)
	for _, field := range fields {
		switch field := field.(type) {
		case int64:
			d.numbers = append(d.numbers, field)
		case []byte:
			d.texts = append(d.texts, string(field))
		}
	}
	return d
}

func (d *details) has(numbers, texts int) bool {
	return numbers+texts == 0 || d != nil && len(d.numbers) >= numbers && len(d.texts) >= texts
}

// WakeChannel returns the channel on which a client hears that its turn has come.
func WakeChannel(prefix, client string) string { return prefix + Marker + "wake:" + client }

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// PrefixPattern matches the keys that start with this text.
func PrefixPattern(prefix string) string { return globEscaper.Replace(prefix) + "*" }

// Scan asks for a page of the keys that match. The first cursor is "0".
func Scan(pattern, cursor string) *transport.Command {
	return &transport.Command{Name: "SCAN", Args: redis.Args{cursor, "MATCH", pattern, "COUNT", 1000}}
}

// ScanTable is [Scan] for the table, which has the evicted keys too. A page has each key, then its entry.
func ScanTable(prefix, pattern, cursor string) *transport.Command {
	return &transport.Command{Name: "HSCAN", Keys: redis.Args{TableKey(prefix)}, Args: Scan(pattern, cursor).Args}
}

// ReadPage decodes a reply to [Scan]. The last cursor is "0".
func ReadPage(reply transport.Reply) (keys []string, cursor string, err error) {
	fields, err := redis.Values(reply.Value, reply.Err)
	if err != nil {
		return nil, "", err
	}
	if _, err := redis.Scan(fields, &cursor, &keys); err != nil {
		return nil, "", transport.ErrNonsense
	}
	return keys, cursor, nil
}

// FilterLocks asks which of these keys are locks of ours; see [Answer.Keys].
func FilterLocks(keys []string) Question {
	keys = slices.DeleteFunc(keys, func(key string) bool { return strings.Contains(key, Marker) })
	return Question{Script: filterScript, Keys: redis.Args{}.AddFlat(keys), Args: redis.Args{len(keys)}}
}

// Keys reads an answer to [FilterLocks].
func (a Answer) Keys() []string {
	if a.details == nil {
		return nil
	}
	return a.details.texts
}
