package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"

	"github.com/gomodule/redigo/redis"
)

// batchBytes is about the most that goes to a server in one write. redigo's own
// buffer is 4 KiB, which would cut a batch into many, and wake the server for each.
const batchBytes = 64 << 10

// A Wire is a redigo connection over a network connection that we dialled.
type Wire struct {
	redis.Conn
	out *bufio.Writer
	// socket is set if the operating system takes the writes, and no user's code does.
	socket bool
}

type bufferedConn struct {
	net.Conn
	out *bufio.Writer
}

func (c bufferedConn) Write(data []byte) (int, error) { return c.out.Write(data) }

// NewWire speaks the Redis protocol on conn.
func NewWire(conn net.Conn) Wire {
	w := Wire{out: bufio.NewWriterSize(conn, batchBytes)}
	w.Conn = redis.NewConn(bufferedConn{conn, w.out}, 0, 0)
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	switch conn.(type) {
	case *net.TCPConn, *net.UnixConn:
		w.socket = true
	}
	return w
}

func onSocket(raw redis.Conn) bool {
	w, ours := raw.(Wire)
	return ours && w.socket
}

// Flush writes all that has been sent.
func (w Wire) Flush() error {
	if err := w.Conn.Flush(); err != nil {
		return err
	}
	return w.out.Flush()
}

// Do runs one command. No other may be unanswered.
func (w Wire) Do(command string, args ...any) (any, error) {
	if command == "" { // A redigo pool asks this way for any replies that are left.
		return nil, nil
	}
	_ = w.Send(command, args...) // Flush repeats the error.
	if err := w.Flush(); err != nil {
		_ = w.Close()
		return nil, err
	}
	return receive(w.Conn)
}

// DoContext reads the reply on the caller's goroutine. redigo's own starts
// another, on which its panic at a malformed reply would end the program.
func (w Wire) DoContext(ctx context.Context, command string, args ...any) (any, error) {
	defer context.AfterFunc(ctx, func() { _ = w.Close() })()
	return w.Do(command, args...)
}

// ReceiveContext completes [redis.ConnWithContext].
func (w Wire) ReceiveContext(ctx context.Context) (any, error) {
	defer context.AfterFunc(ctx, func() { _ = w.Close() })()
	return receive(w.Conn)
}

// ExpectOK runs a command whose reply must be OK.
func (w Wire) ExpectOK(ctx context.Context, command string, args ...any) error {
	reply, err := w.DoContext(ctx, command, args...)
	if err == nil && reply != "OK" {
		return ErrNonsense
	}
	return err
}

// receive waits without the read timeout that a user's own connection may have,
// since an idle pipeline is healthy.
func receive(raw redis.Conn) (value any, err error) {
	defer func() {
		if recover() != nil { // redigo allocates whatever length a reply claims.
			_ = raw.Close()
			err = ErrNonsense
		}
	}()
	if timed, ok := raw.(redis.ConnWithTimeout); ok {
		return timed.ReceiveWithTimeout(0)
	}
	return raw.Receive()
}
