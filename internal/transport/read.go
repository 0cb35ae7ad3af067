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
		calls := c.takeAnswered()
		if calls == nil {
			// A server that turns a connection away says why before it is asked.
			return cmp.Or(reply.Err, ErrNonsense)
		}
		c.dispatch(calls, reply)
		clear(calls)
	}
}

// takeAnswered returns the calls that the next reply answers, or nil if none waits.
func (c *Conn) takeAnswered() []call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == len(c.reading) {
		c.reading, c.written, c.next = c.written, c.reading[:0], 0
		if len(c.reading) == 0 {
			return nil
		}
	}
	span := int(c.reading[c.next].span)
	c.next += span
	c.unanswered -= span
	return c.reading[c.next-span : c.next]
}

// dispatch gives each call of one Redis command its part of the reply.
func (c *Conn) dispatch(calls []call, reply Reply) {
	if first := &calls[0]; first.Command == first.session.Evidence {
		c.deliverHeld(first.session, reply)
		return
	}
	if calls[0].script == nil {
		c.finish(&calls[0], reply)
		return
	}
	if values, _ := reply.Value.([]any); reply.Err == nil && len(values) == len(calls) {
		for i, call := range calls {
			reply.Value = values[i]
			c.finish(&call, reply)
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
			c.finish(&call, reply)
		}
	}
}

func (c *Conn) finish(call *call, reply Reply) {
	if call.Command.Durable {
		c.link.answered(call.Request, reply.Err)
	}
	if call.Evidence && call.session.Evidence != nil && reply.Err == nil {
		c.held = append(c.held, heldReply{call.Request, reply})
	} else {
		call.deliver(reply)
	}
}
