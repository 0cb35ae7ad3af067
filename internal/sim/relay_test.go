package sim

import (
	"context"
	"net"
	"sync"

	"github.com/goredlock/go-redlock/internal/embedded"
)

// A relay is the node's end of a connection. The server behind it can change.
type relay struct {
	// streams are those of the connection.
	streams []*stream

	mu     sync.Mutex
	server net.Conn
}

func (n *node) accept(address string, streams ...*stream) (*relay, error) {
	defer n.lock()()
	server, err := n.server.Dial(context.Background(), "tcp", address) // A refusal counts only if it names the address.
	if err != nil {
		return nil, err
	}
	r := &relay{streams: streams, server: server}
	n.relays = append(n.relays, r)
	return r, nil
}

func (r *relay) current() net.Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.server
}

func (r *relay) redirect(to *embedded.Node) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A write of nothing fails if a crash or the host has ended the connection.
	if _, err := r.server.Write(nil); err == nil {
		r.server = must(to.Dial(context.Background(), "tcp", ""))
	}
}

func (r *relay) Write(data []byte) (int, error) { return r.current().Write(data) }

// Read goes on to the next server once it has all that the last one said.
func (r *relay) Read(buffer []byte) (int, error) {
	for {
		server := r.current()
		if n, err := server.Read(buffer); err == nil || server == r.current() {
			return n, err
		}
	}
}

func (r *relay) close() { _ = r.current().Close() }
