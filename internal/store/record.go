package store

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/transport"
)

const (
	// Format 1 names a list's founders by run id, and format 2 by generation. The text
	// of each starts with its version, so that one without founders is not empty.
	foundingField, foundersField = "founding:", "founders:"
	version2                     = "rl2:"
	restoredField                = "marks:"
)

func recordKey(prefix string) string { return prefix + Marker + "node" }

// TableKey returns the key of the table on a node that may evict.
func TableKey(prefix string) string { return prefix + Marker + "table" }

// A Founding lists the servers that a set of nodes first ran on.
type Founding struct {
	Generations []string
	// RunIDs are the same for clients of format 1.
	RunIDs []string
}

// A Cause says why a generation was started. Later releases may store others.
type Cause string

// The causes.
const (
	NoRecord      Cause = "no-record"
	Restarted     Cause = "restart"
	FailedOver    Cause = "fail-over"
	TableEvicted  Cause = "eviction"
	PolicyChanged Cause = "policy"
)

// A Generation is one life of a node's data, and the server that it began on.
type Generation struct {
	ID             string
	RunID, Replid2 string
	Cause          Cause
	// Evicting says that the node may evict, and so has the table.
	Evicting bool
}

// A Note says that clients with some list and guard time are voting on the node.
type Note struct {
	List  string
	Size  int
	Guard time.Duration
	// Age is for how long it has been there without a break, and Life for how long it stays.
	Age, Life time.Duration
}

// A Record is what a node keeps about itself.
type Record struct {
	// Now is the node's wall clock, as the time since the Unix epoch.
	Now time.Duration
	// Generation began Age ago. Its ID is empty if there is none.
	Generation Generation
	Age        time.Duration
	// TableID is the generation that the table has.
	TableID string
	// Foundings are by the digest of a node list. One of format 1 alone has nil Generations.
	Foundings map[string]Founding
	// Restored has, for each list, the generation that has been given the other nodes' done marks.
	Restored map[string]string
	Notes    []Note
	// Stamp is format 1's identity of the last fail-over or eviction, which it saw StampAge ago.
	Stamp    string
	StampAge time.Duration
	// Unstored is why what was offered is not in the record.
	Unstored error
}

// UpdateRecord reads the record. It stores a list's founding if the record lacks it, and
// renews a note for its Life. Either may be nil.
func UpdateRecord(prefix, list string, founding *Founding, note *Note) Question {
	args := redis.Args{list, "", "", "", 0}
	if founding != nil {
		args[1], args[2] = version2+strings.Join(founding.Generations, ","), version+strings.Join(founding.RunIDs, ",")
	}
	if note != nil {
		args[3], args[4] = fmt.Sprint(note.List, " ", note.Size, " ", note.Guard.Milliseconds()), note.Life.Milliseconds()
	}
	keys := redis.Args{recordKey(prefix)}
	return Question{Script: recordScript, Keys: keys, Args: args, numbers: 1, texts: 2}
}

// StartGeneration replaces the generation with this id, which is empty for none. A no
// means that someone else has.
func StartGeneration(prefix, oldID string, next Generation) Question {
	return Question{
		Script: generationScript, Keys: redis.Args{recordKey(prefix)},
		Args: redis.Args{oldID, next.ID, next.RunID, next.Replid2, string(next.Cause), next.Evicting},
	}
}

// ReadGeneration asks for the id of a node's generation.
func ReadGeneration(prefix string) *transport.Command {
	return &transport.Command{Name: "HGET", Keys: redis.Args{recordKey(prefix)}, Args: redis.Args{"generation"}}
}

var errForeignRecord = errors.New("the key ~redlock:node holds a foreign value")

// Record reads an answer to [UpdateRecord].
func (a Answer) Record() (Record, error) {
	texts := a.details.texts
	r := Record{Now: milliseconds(a.details.numbers[0]), TableID: texts[1], Foundings: map[string]Founding{}, Restored: map[string]string{}}
	if texts[0] != "" {
		r.Unstored = redis.Error(texts[0])
	}
	for fields := texts[2:]; len(fields) >= 2; fields = fields[2:] {
		if !r.read(fields[0], fields[1]) {
			return Record{}, errForeignRecord
		}
	}
	return r, nil
}

// read reports whether a field is well formed. One that it does not know is a later release's.
func (r *Record) read(field, text string) (ok bool) {
	name, list, _ := strings.Cut(field, ":")
	founding := r.Foundings[list]
	switch ok = true; name + ":" {
	case "generation:":
		r.Generation.ID = text
	case "run_id:":
		r.Generation.RunID = text
	case "replid2:":
		r.Generation.Replid2 = text
	case "cause:":
		r.Generation.Cause = Cause(text)
	case "evicting:":
		r.Generation.Evicting = text == "1"
	case "born:":
		r.Age, ok = r.since(text)
	case "identity:":
		r.Stamp = text
	case "since:":
		r.StampAge, ok = r.since(text)
	case "notes:":
		ok = r.readNotes(text)
	case restoredField:
		r.Restored[list] = text
	case foundingField:
		founding.RunIDs, ok = splitIDs(text, version)
		r.Foundings[list] = founding
	case foundersField:
		founding.Generations, ok = splitIDs(text, version2)
		r.Foundings[list] = founding
	}
	return ok
}

func (r *Record) since(unixMilli string) (time.Duration, bool) {
	then, err := strconv.ParseInt(unixMilli, 10, 64)
	return max(0, r.Now-milliseconds(then)), err == nil
}

// splitIDs returns a slice that is not nil.
func splitIDs(text, version string) ([]string, bool) {
	ids, ours := strings.CutPrefix(text, version)
	return slices.AppendSeq([]string{}, strings.FieldsFuncSeq(ids, func(r rune) bool { return r == ',' })), ours
}

func (r *Record) readNotes(text string) bool {
	for line := range strings.Lines(text) {
		var (
			note                 Note
			guard, since, expiry int64
		)
		if _, err := fmt.Sscan(line, &note.List, &note.Size, &guard, &since, &expiry); err != nil || note.Size < 1 {
			return false
		}
		note.Guard, note.Age, note.Life = milliseconds(guard), max(0, r.Now-milliseconds(since)), milliseconds(expiry)-r.Now
		if note.Life >= 0 {
			r.Notes = append(r.Notes, note)
		}
	}
	return true
}
