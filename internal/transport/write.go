package transport

import (
	"math"
	"runtime"
	"slices"
)

// backlogLimit returns how many commands may be waiting before this one is refused.
// Renewals and releases need no limit: there are only so many for each lock that was let in.
func (c *Command) backlogLimit() int {
	if c.Durable || c.Essential {
		return math.MaxInt
	}
	return maxBacklog
}

// A Write is the duty to get a queued command onto the wire. Its holder must call
// Now or Later, once. The zero Write has nothing to do.
type Write struct{ conn *Conn }

// Now writes on the caller's goroutine, which saves a lone caller the switch to the
// writer. It never waits for the server. No mutex may be held.
func (w Write) Now() {
	if w.conn != nil && w.conn.writeQueued(1) {
		w.Later()
	}
}

// Later leaves the write to the connection's writer.
func (w Write) Later() {
	if w.conn != nil {
		w.conn.work <- struct{}{} // Only the holder of the turn sends, so there is room.
	}
}

// queue fixes the request's place in the order of commands, and does no I/O.
func (c *Conn) queue(request Request, backlogLimit int) (Write, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.err != nil:
		return Write{}, errClosed
	case c.unanswered >= backlogLimit:
		return Write{}, errBacklog
	}
	c.queued = append(c.queued, call{Request: request})
	c.unanswered++
	if c.writing {
		return Write{}, nil
	}
	c.writing = true
	// With nothing else unanswered the socket's buffer is empty, so even a frozen server cannot block a small write.
	script := c.session.script(request.Command)
	if c.unanswered == 1 && !c.busy && onSocket(c.raw) && request.Command.small() && (script == nil || c.loaded[script]) {
		return Write{c}, nil
	}
	Write{c}.Later()
	return Write{}, nil
}

func (c *Conn) writeBatches() {
	for {
		select {
		case <-c.work:
			for more := true; more; more = c.writeQueued(math.MaxInt) {
				runtime.Gosched() // let the goroutines that are ready add to the batch
			}
		case <-c.broken:
			return
		}
	}
}

// writeQueued writes all that is queued, unless that is more than most calls. If any
// are left it says so, and the caller still has the turn to write.
func (c *Conn) writeQueued(most int) (more bool) {
	c.mu.Lock()
	if c.err != nil || len(c.queued) > most {
		defer c.mu.Unlock()
		return c.err == nil
	}
	c.batch, c.queued = c.queued, c.batch[:0]
	c.busy = len(c.batch) > 1
	if c.session.Evidence != nil && slices.ContainsFunc(c.batch, func(call call) bool { return call.Evidence }) {
		c.batch = append(c.batch, call{Command: c.session.Evidence})
		c.unanswered++
	}
	c.joinScriptCalls(c.batch)
	c.written = append(c.written, c.batch...)
	c.mu.Unlock()

	for rest := c.batch; len(rest) > 0; rest = rest[rest[0].span:] {
		_ = c.writeCommand(rest[:rest[0].span]) // Flush repeats the error.
	}
	clear(c.batch)
	if err := c.raw.Flush(); err != nil {
		c.fail(err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.writing = len(c.queued) > 0
	return c.writing
}

// joinScriptCalls joins neighbouring calls of one script. A repeat stays alone: it may
// be the call that made the others fail.
func (c *Conn) joinScriptCalls(calls []call) {
	var (
		first *call
		keys  int
	)
	for i := range calls {
		call := &calls[i]
		script := c.session.script(call.Command)
		call.session, call.script = c.session, script
		keys += len(call.Command.Keys)
		if first != nil && script != nil && script == first.script && !call.Repeat && !first.Repeat && keys <= maxBatchKeys {
			first.span++
			continue
		}
		first, keys = call, len(call.Command.Keys)
		first.span = 1
		if script != nil && !c.loaded[script] {
			first.withSource, c.loaded[script] = true, true
		}
	}
}

func (c *Conn) writeCommand(calls []call) error {
	name, script := calls[0].Command.Name, calls[0].script
	args := c.args[:0]
	if script != nil {
		name, args = "EVALSHA", append(args, script.hash, nil)
		if calls[0].withSource {
			name, args[0] = "EVAL", script.source
		}
	}
	firstKey := len(args)
	for _, call := range calls {
		args = append(args, call.Command.Keys...)
	}
	if key := c.link.hooks.SharedKey; script != nil && key != nil {
		args = append(args, key)
	}
	if c.link.Tag() != "" {
		for i := firstKey; i < len(args); i++ {
			args[i] = c.link.NodeKey(args[i].(string))
		}
	}
	if script != nil {
		args[1] = len(args) - 2
	}
	for _, call := range calls {
		args = append(args, call.Command.Args...)
	}
	c.args = args
	defer clear(args)
	return c.raw.Send(name, args...)
}
