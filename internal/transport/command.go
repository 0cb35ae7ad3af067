// Package transport carries commands to one Redis master: it finds the master,
// keeps one pipelined connection to it, and reconnects. It knows nothing of locks.
package transport

import (
	"crypto/sha1" //nolint:gosec // Redis names a script by its SHA-1.
	"encoding/hex"
	"errors"
	"time"

	"github.com/gomodule/redigo/redis"
)

// A Command is a Redis command, or one call of a [Script]. It must not change once sent.
type Command struct {
	// Name is the command's name, if Script is nil.
	Name   string
	Script *Script
	Keys   redis.Args
	Args   redis.Args
	// Durable commands are sent again, across reconnects, until they are answered.
	Durable bool
	// RetryFor is how long a durable command is also sent again after an error reply that may pass, such as BUSY.
	RetryFor time.Duration
	// Essential commands, like durable ones, are accepted however many others are waiting.
	Essential bool
}

// A Script is a Lua script that takes several calls at once, so that calls queued
// side by side cost the server one EVALSHA. It gets their keys in a row and their
// arguments in a row, and returns an array with one reply for each call. Running
// a call twice must do no harm.
type Script struct{ source, hash any }

// NewScript returns the script with this source.
func NewScript(source string) *Script {
	sum := sha1.Sum([]byte(source)) //nolint:gosec // See the import.
	return &Script{source: source, hash: hex.EncodeToString(sum[:])}
}

// Source returns the script's text.
func (s *Script) Source() string { return s.source.(string) }

// Hash returns the name that Redis gives the script.
func (s *Script) Hash() string { return s.hash.(string) }

// A Request is a command on its way to a node.
type Request struct {
	Command *Command
	// To gets the reply. It may be nil.
	To Receiver
	// Repeat marks a command that is sent again after [ErrInterrupted].
	Repeat bool
	// Evidence asks for [Reply.Incarnation].
	Evidence bool
}

// withoutReceiver returns a request that keeps none of its sender's memory alive.
func (r Request) withoutReceiver() Request {
	return Request{Command: new(*r.Command), Repeat: r.Repeat}
}

func (r Request) deliver(reply Reply) {
	if r.To != nil {
		reply.Repeat = r.Repeat
		r.To.Receive(reply)
	}
}

// A Receiver gets one reply for each request that was accepted. It is called on
// the connection's reader or the link's goroutine, so it must not block or run a user's code.
type Receiver interface{ Receive(Reply) }

// A Reply is a node's answer, or the reason that there is none.
type Reply struct {
	Value any
	// Err is a [redis.Error] if the server refused the command.
	Err error
	// Incarnation is the session's, if the server still had it after this answer. Otherwise it is empty.
	Incarnation Incarnation
	// Repeat says that an earlier copy of the command may have run too.
	Repeat bool
}

// Answered reports whether the server replied, if only with an error.
func (r Reply) Answered() bool {
	_, refused := errors.AsType[redis.Error](r.Err)
	return r.Err == nil || refused
}

// small reports whether an idle socket is sure to take the command without blocking.
func (c *Command) small() bool {
	const (
		limit    = 4 << 10
		perEntry = 24 // framing, or a number
	)
	size := 0
	for _, entries := range [...]redis.Args{c.Keys, c.Args} {
		for _, entry := range entries {
			text, _ := entry.(string)
			if size += perEntry + len(text); size > limit {
				return false
			}
		}
	}
	return true
}
