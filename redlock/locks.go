package redlock

import (
	"slices"
	"strconv"
	"strings"

	"github.com/goredlock/go-redlock/internal/store"
)

// A Mode is how a lock is held.
type Mode int

// The modes.
const (
	// Free is the mode of a lock that nobody holds.
	Free Mode = iota
	// Exclusive is a mutex, or the write side of an [RWMutex].
	Exclusive
	// Read is the read side of an [RWMutex].
	Read
	// Permit is a share of a semaphore.
	Permit
)

func (m Mode) String() string { return nameOf(m, "free", "exclusive", "read", "permit") }

func nameOf[E ~int](value E, names ...string) string {
	if value < 0 || int(value) >= len(names) {
		return strconv.Itoa(int(value))
	}
	return names[value]
}

func modeOf(kind store.Kind) Mode {
	switch kind {
	case store.Exclusive:
		return Exclusive
	case store.Read:
		return Read
	}
	return Permit
}

// Mutex returns the lock of this name that one caller holds at a time. It also
// excludes other Redlock clients, such as redsync, that use the same key.
//
// A name is any 1 to 16,384 bytes without "~redlock:" in them.
func (c *Client) Mutex(name string, options ...Option) *Locker {
	return c.newLocker(store.Exclusive, []string{name}, options)
}

// MultiMutex returns a lock on up to 10,000 mutexes, taken all or none, under one
// lease. Order and repeats do not matter, so two such locks cannot deadlock.
// Nor can one with callers that take the same mutexes one by one, in sorted order.
func (c *Client) MultiMutex(names []string, options ...Option) *Locker {
	if len(names) == 0 || len(names) > maxNames {
		return &Locker{client: c, err: invalidf("%d names are given, and a lock takes 1 to %d", len(names), maxNames)}
	}
	return c.newLocker(store.Exclusive, slices.Compact(slices.Sorted(slices.Values(names))), options)
}

// Semaphore returns the lock of this name that up to permits callers hold at a
// time, from 1 to 100,000. While it is held, a caller that gives another number
// gets [ErrInvalid].
func (c *Client) Semaphore(name string, permits int, options ...Option) *Locker {
	if permits < 1 || permits > maxPermits {
		return &Locker{client: c, err: invalidf("%d permits are given, and a semaphore has 1 to %d", permits, maxPermits)}
	}
	return c.newLocker(store.Permits(permits), []string{name}, options)
}

// An RWMutex is held by one writer or by any number of readers. Its own methods
// are the writer's, and take the [Client.Mutex] of the same name. A waiting writer
// holds back later readers.
type RWMutex struct {
	*Locker
	reader *Locker
}

// RWMutex returns the reader-writer lock of this name.
func (c *Client) RWMutex(name string, options ...Option) *RWMutex {
	writer := c.Mutex(name, options...)
	reader := *writer
	reader.claim.Kind = store.Read
	return &RWMutex{Locker: writer, reader: &reader}
}

// Reader returns the read side of the lock.
func (rw *RWMutex) Reader() *Locker { return rw.reader }

// newLocker takes names that are sorted and distinct.
func (c *Client) newLocker(kind store.Kind, names []string, options []Option) *Locker {
	if c.group == nil {
		return new(Locker)
	}
	l := &Locker{client: c, settings: c.defaults}
	l.names = append(l.oneName[:0], names...)
	if len(options) > 0 {
		l.settings, l.err = c.defaults.with(options)
	}
	if l.err == nil && l.settings.weight > max(1, kind.Permits()) {
		l.err = invalidf("the weight %d needs a semaphore with at least that many permits", l.settings.weight)
	}
	keys := make([]string, 0, 1)
	for _, name := range names {
		key, err := c.key(name)
		if err != nil {
			l.err = err
			return l
		}
		keys = append(keys, key)
	}
	l.claim = store.NewClaim(kind, keys...)
	return l
}

func (c *Client) key(name string) (string, error) {
	switch {
	case name == "":
		return "", invalidf("the name is empty")
	case len(name) > maxNameBytes:
		return "", invalidf("the name is over %d bytes", maxNameBytes)
	}
	key := c.config.prefix + name
	if strings.Contains(key, store.Marker) {
		return "", invalidf("the name %.100q makes a key with %q, which marks the library's own keys", name, store.Marker)
	}
	return key, nil
}
