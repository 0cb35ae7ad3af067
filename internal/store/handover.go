package store

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// MaxHandOverBytes is above the length of any hand-over within the limits on names.
const MaxHandOverBytes = 64 << 20

// A HandOver is a lease on its way to another process. Its text is rl1: and a URL query.
type HandOver struct {
	Prefix string
	Names  []string
	Kind   Kind
	Value  string
	TTL    time.Duration
}

func (h HandOver) String() string {
	return version + url.Values{
		"prefix": {h.Prefix}, "names": {joinNames(h.Names)}, "kind": {string(h.Kind)},
		"ttl": {strconv.FormatInt(h.TTL.Milliseconds(), 10)}, "value": {h.Value},
	}.Encode()
}

// joinNames makes one parameter, since net/url limits their number. No name holds the marker.
func joinNames(names []string) string { return strings.Join(names, Marker) }

// ParseHandOver reads a hand-over. The caller checks its names and TTL.
func ParseHandOver(text string) (HandOver, error) {
	if len(text) > MaxHandOverBytes {
		return HandOver{}, errors.New("is too long")
	}
	query, ok := strings.CutPrefix(strings.TrimSpace(text), version)
	if !ok {
		return HandOver{}, errors.New("does not start with " + version + ", as one from Detach does")
	}
	fields, err := url.ParseQuery(query)
	ttl, ttlErr := strconv.ParseInt(fields.Get("ttl"), 10, 64)
	h := HandOver{
		Prefix: fields.Get("prefix"), Names: strings.Split(fields.Get("names"), Marker),
		Kind: Kind(fields.Get("kind")), Value: fields.Get("value"), TTL: milliseconds(ttl),
	}
	if err != nil || ttlErr != nil || !h.consistent() {
		return HandOver{}, errors.New("is damaged")
	}
	return h, nil
}

func (h HandOver) consistent() bool {
	value, ours := ParseValue(h.Value)
	switch permits := h.Kind.Permits(); {
	case !ours || value.Broken || len(h.Value)-len(value.Permits) > MaxValueBytes:
		return false
	case h.Kind == Exclusive:
		return value.Permits == ""
	case h.Kind == Read:
		return value.Permits == "" && len(h.Names) == 1
	default:
		return h.Kind == Permits(permits) && value.Permits.Below(permits) && len(h.Names) == 1
	}
}
