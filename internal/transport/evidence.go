package transport

// An Incarnation names one life of a server's data. Each loss of data starts a new one.
type Incarnation string

// A Session is what a check has established about the server behind a connection. It is immutable.
type Session struct {
	Incarnation Incarnation
	// Evidence, unless it is nil, asks for the server's incarnation. It ends each
	// batch that has a request for evidence, and so vouches for all of them.
	Evidence *Command
	// Set, unless it is nil, runs in place of the command SET, with the same arguments and reply.
	Set *Script
}

// SetSession applies to all that is written from now on.
func (c *Conn) SetSession(session *Session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.session = session
}

// TakeEvidenceFailure reports whether any evidence has failed since it was last called.
func (c *Conn) TakeEvidenceFailure() bool { return c.evidenceFailed.Swap(false) }

// script returns the script that runs a command, or nil for a plain command.
func (s *Session) script(command *Command) *Script {
	if command.Name == "SET" {
		return s.Set
	}
	return command.Script
}

// A heldReply waits for the evidence at the end of its batch.
type heldReply struct {
	Request
	reply Reply
}

// deliverHeld delivers a batch's replies, now that its evidence has come.
func (c *Conn) deliverHeld(session *Session, evidence Reply) {
	incarnation := session.Incarnation
	if text, _ := evidence.Value.([]byte); string(text) != string(incarnation) {
		incarnation = ""
		c.evidenceFailed.Store(true)
		c.link.Recheck()
	}
	for _, held := range c.held {
		held.reply.Incarnation = incarnation
		held.deliver(held.reply)
	}
	clear(c.held)
	c.held = c.held[:0]
}
