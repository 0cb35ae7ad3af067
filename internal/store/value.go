package store

import (
	"crypto/rand"
	"encoding/base64"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	version    = "rl1:"
	brokenMark = "!"
	idBytes    = 16
	// MaxValueBytes is the most of a value that the scripts read.
	MaxValueBytes = 1024
)

// An Owner is who asked for a lock.
type Owner struct {
	PID         int
	Host, Label string
}

// A Value is what a holder keeps in a lock's key. Its text is
//
//	[#numbers ]rl1:[!]id:unix-ms:pid:host:label
type Value struct {
	// Permits is empty unless the value is a semaphore's.
	Permits Numbers
	// Broken is set for a broken marker, which keeps the place of a holder that was thrown out.
	Broken bool
	ID     string
	Since  time.Time
	Owner
}

// NewValue returns the text of a value that no other attempt has.
func NewValue(permits Numbers, since time.Duration, owner Owner) string {
	var id [idBytes]byte
	_, _ = rand.Read(id[:]) // It never fails.
	text := make([]byte, 0, 192)
	if permits != "" {
		text = append(append(append(text, '#'), permits...), ' ')
	}
	text = append(base64.RawURLEncoding.AppendEncode(append(text, version...), id[:]), ':')
	text = append(strconv.AppendInt(text, since.Milliseconds(), 10), ':')
	text = append(strconv.AppendInt(text, int64(owner.PID), 10), ':')
	text = append(append(text, strings.ReplaceAll(owner.Host, ":", "-")...), ':')
	return string(append(text, owner.Label...))
}

// ParseValue reads a value, and reports whether it is one of ours.
func ParseValue(text string) (Value, bool) {
	var value Value
	if rest, ok := strings.CutPrefix(text, "#"); ok {
		var numbers string
		numbers, text, _ = strings.Cut(rest, " ")
		if value.Permits = Numbers(numbers); !value.Permits.Below(math.MaxInt32) {
			return Value{}, false
		}
	}
	text, ours := strings.CutPrefix(text, version)
	text, value.Broken = strings.CutPrefix(text, brokenMark)
	fields := strings.SplitN(text, ":", 5)
	if !ours || len(fields) != 5 || len(fields[0]) != base64.RawURLEncoding.EncodedLen(idBytes) {
		return Value{}, false
	}
	since, sinceErr := strconv.ParseInt(fields[1], 10, 48)
	pid, pidErr := strconv.Atoi(fields[2])
	if sinceErr != nil || pidErr != nil {
		return Value{}, false
	}
	value.ID, value.Since, value.Owner = fields[0], time.UnixMilli(since), Owner{PID: pid, Host: fields[3], Label: fields[4]}
	return value, true
}

// Broken returns the broken marker for an intact value of ours.
func Broken(text string) string { return strings.Replace(text, version, version+brokenMark, 1) }

// Intact returns the value that a broken marker replaced.
func Intact(text string) string { return strings.Replace(text, version+brokenMark, version, 1) }
