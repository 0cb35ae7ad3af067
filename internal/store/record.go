package store

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/transport"
)

const (
	foundingField = "founding:"
	// A founding starts with the version, so that one without founders is not empty.
	foundingSeparator = ","
)

// A Founding lists the run ids of the servers that a set of nodes first ran on.
type Founding struct{ Founders []string }

// A Record is what a node keeps about itself.
type Record struct {
	// Now is the node's wall clock, as the time since the Unix epoch.
	Now time.Duration
	// Identity is the last one that was stamped, Age ago.
	Identity string
	Age      time.Duration
	// Foundings are by the digest of a node list.
	Foundings map[string]Founding
	// Unstored is why the founding that was offered is not among them.
	Unstored error
}

// UpdateRecord stamps the record with an identity that it does not have yet,
// unless that is empty, and stores a founding that it lacks, unless that is nil.
func UpdateRecord(prefix, identity, list string, founding *Founding) Question {
	text := ""
	if founding != nil {
		text = version + strings.Join(founding.Founders, foundingSeparator)
	}
	keys, args := redis.Args{prefix + Marker + "node"}, redis.Args{identity, foundingField + list, text}
	return Question{Command: transport.Command{Script: recordScript, Keys: keys, Args: args}, numbers: 1, texts: 1}
}

// Record reads an answer to [UpdateRecord].
func (a Answer) Record() (Record, error) {
	r := Record{Now: milliseconds(a.details.numbers[0]), Foundings: map[string]Founding{}}
	if refusal := a.details.texts[0]; refusal != "" {
		r.Unstored = redis.Error(refusal)
	}
	for fields := a.details.texts[1:]; len(fields) >= 2; fields = fields[2:] {
		field, text := fields[0], fields[1]
		list, isFounding := strings.CutPrefix(field, foundingField)
		founders, ours := strings.CutPrefix(text, version)
		since, err := strconv.ParseInt(text, 10, 64)
		switch {
		case field == "identity":
			r.Identity = text
		case field == "since" && err == nil:
			r.Age = max(0, r.Now-milliseconds(since))
		case isFounding && ours:
			r.Foundings[list] = Founding{Founders: strings.Split(founders, foundingSeparator)}
		case isFounding || field == "since":
			return Record{}, errors.New("the node's record holds a foreign value")
		}
	}
	return r, nil
}
