package proxy

import (
	"errors"
	"net"
	"sync"
	"time"
)

// An upstream is a link's connection to the target, which can move to another.
type upstream struct {
	mu sync.Mutex
	// Requests go to the last. Replies come from the first, until it has given them all.
	conns []*net.TCPConn
}

func (u *upstream) moveTo(target string) error {
	conn, err := net.DialTimeout("tcp", target, 10*time.Second)
	if err != nil {
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, old := range u.conns {
		_ = old.CloseWrite()
	}
	u.conns = append(u.conns, conn.(*net.TCPConn))
	return nil
}

func (u *upstream) ends() (first, last *net.TCPConn) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.conns[0], u.conns[len(u.conns)-1]
}

func (u *upstream) Read(buffer []byte) (int, error) {
	for {
		first, _ := u.ends()
		if n, err := first.Read(buffer); err == nil || !u.moveOn() {
			return n, err
		}
	}
}

// moveOn drops the first connection, unless it is the only one.
func (u *upstream) moveOn() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.conns) == 1 {
		return false
	}
	_ = u.conns[0].Close()
	u.conns = u.conns[1:]
	return true
}

func (u *upstream) Write(data []byte) (int, error) {
	_, last := u.ends()
	return last.Write(data)
}

func (u *upstream) CloseWrite() error {
	_, last := u.ends()
	return last.CloseWrite()
}

func (u *upstream) Close() (err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, conn := range u.conns {
		err = errors.Join(err, conn.Close())
	}
	return err
}
