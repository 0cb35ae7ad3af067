package transport

import (
	"cmp"
)

func (c *Conn) readReplies() error {
	for {
		var reply Reply
		if reply.Value, reply.Err = receive(c.raw); !reply.Answered() {
			return reply.Err
		}
		var calls []call
		if calls, reply.Incarnation = c.takeAnswered(); calls == nil {
			// A server that turns a connection away says why before it is asked.
			return cmp.Or(reply.Err, ErrNonsense)
		}
		c.dispatch(calls, reply)
		clear(calls)
	}
}

// takeAnswered returns the calls that the next reply answers, or nil if none waits.
func (c *Conn) takeAnswered() ([]call, Incarnation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == len(c.reading) {
		c.reading, c.written, c.next = c.written, c.reading[:0], 0
		if len(c.reading) == 0 {
			return nil, ""
		}
	}
	span := int(c.reading[c.next].span)
	c.next += span
	c.unanswered -= span
	return c.reading[c.next-span : c.next], c.incarnation
}

// dispatch gives each call of one Redis command its part of the reply.
func (c *Conn) dispatch(calls []call, reply Reply) {
	if calls[0].Command.Script == nil {
		c.finish(calls[0].Request, reply)
		return
	}
	if values, _ := reply.Value.([]any); reply.Err == nil && len(values) == len(calls) {
		for i, call := range calls {
			reply.Value = values[i]
			c.finish(call.Request, reply)
		}
		return
	}
	reply.Value, reply.Err = nil, cmp.Or(reply.Err, ErrNonsense)
	flushed := HasCode(reply.Err, "NOSCRIPT")
	if flushed || calls[0].withSource { // A busy server refuses a script without keeping it.
		c.mu.Lock()
		clear(c.loaded)
		c.mu.Unlock()
	}
	for _, call := range calls {
		// The error may be another call's, or the script may only need to be sent again.
		if !call.Repeat && (flushed || len(calls) > 1) {
			c.link.interrupt(call.Request, reply.Err)
		} else {
			c.finish(call.Request, reply)
		}
	}
}

func (c *Conn) finish(request Request, reply Reply) {
	if request.Command.Durable {
		c.link.answered(request, reply.Err)
	}
	request.deliver(reply)
}
