package proxy

import (
	"io"
	"net"
	"sync"
	"time"
)

const (
	readSize = 32 << 10
	// lineLength bounds the reads in flight one way. Past it, the sender blocks.
	lineLength = 4096
)

// A chunk is the data of one read, on its way through the proxy.
type chunk struct {
	data      []byte
	due       time.Time
	heldUntil <-chan struct{} // nil unless held
}

// A link joins one client's connection to its own connection to the target.
type link struct {
	proxy   *Proxy
	client  net.Conn
	server  *upstream
	severed chan struct{}
	lossy   bool
}

func (l *link) run() {
	requests, replies := make(chan chunk, lineLength), make(chan chunk, lineLength)
	var pumps sync.WaitGroup
	pumps.Go(func() { l.read(l.client, requests, HoldRequests, DropRequests) })
	pumps.Go(func() { l.read(l.server, replies, HoldReplies, DropReplies) })
	pumps.Go(func() {
		l.write(l.server, requests)
		// A full close could reset the connection before the server has read it all.
		_ = l.server.CloseWrite()
	})
	pumps.Go(func() {
		l.write(l.client, replies)
		_ = l.client.Close()
	})
	pumps.Wait()
}

func (l *link) sever() {
	close(l.severed)
	_ = l.client.Close()
	_ = l.server.Close()
}

func (l *link) read(from io.Reader, line chan<- chunk, hold, drop Fault) {
	defer close(line)
	buffer := make([]byte, readSize)
	var before []byte
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if from == l.client {
			before = l.proxy.fireTriggers(before, buffer[:n])
		} else {
			l.proxy.hide(buffer[:n])
		}
		if c, ok := l.proxy.admit(l, buffer[:n], hold, drop); ok {
			line <- c
		}
	}
}

// write drains the line whatever happens, so that read never blocks for good.
// A failed write needs no handling: the read from that connection fails too.
func (l *link) write(to io.Writer, line <-chan chunk) {
	for c := range line {
		l.awaitDue(c)
		_, _ = to.Write(c.data)
	}
}

func (l *link) awaitDue(c chunk) {
	if c.heldUntil != nil {
		select {
		case <-c.heldUntil:
		case <-l.severed:
		}
	}
	if wait := time.Until(c.due); wait > 0 {
		select {
		case <-time.After(wait):
		case <-l.severed:
		}
	}
}
