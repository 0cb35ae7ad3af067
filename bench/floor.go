package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"github.com/gomodule/redigo/redis"
)

// The floors send a lock's commands to a bare majority, with no library around
// them: no timeout, no failure handling, and connections for each goroutine.
var (
	floorSequential = floor("bare redigo sequential", (*session).setInSequence)
	floorParallel   = floor("bare redigo parallel", (*session).setAtOnce)
)

var compareAndDelete = redis.NewScript(1,
	`if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end return 0`)

func floor(name string, set func(*session) error) contender {
	return contender{name: name, open: func(nodes []string) (client, error) {
		pool := &sessions{nodes: nodes[:len(nodes)/2+1]}
		return client{func(_ context.Context, name string) (held, error) {
			s, err := pool.get()
			if err != nil {
				return nil, err
			}
			s.key, s.value = name, rand.Text()
			return s, set(s)
		}, func() error { return pool.opened.close() }}, nil
	}}
}

// A session is a connection to each node, and the lock that it holds.
type session struct {
	pool       *sessions
	conns      []redis.Conn
	key, value string
}

func (s *session) sendSet(conn redis.Conn) error {
	return conn.Send("SET", s.key, s.value, "NX", "PX", ttl.Milliseconds())
}

func (s *session) sendRelease(conn redis.Conn) error {
	return compareAndDelete.SendHash(conn, s.key, s.value)
}

func (s *session) setAtOnce() error { return exchange(s.conns, s.sendSet, "OK") }

func (s *session) setInSequence() error {
	for i := range s.conns {
		if err := exchange(s.conns[i:i+1], s.sendSet, "OK"); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) Unlock(context.Context) error {
	if err := exchange(s.conns, s.sendRelease, int64(1)); err != nil {
		return err
	}
	s.pool.put(s)
	return nil
}

// exchange writes to every connection before it reads from any.
func exchange(conns []redis.Conn, send func(redis.Conn) error, want any) error {
	for _, conn := range conns {
		if err := errors.Join(send(conn), conn.Flush()); err != nil {
			return err
		}
	}
	for _, conn := range conns {
		if reply, err := conn.Receive(); reply != want {
			return errors.Join(fmt.Errorf("the reply is %v, not %v", reply, want), err)
		}
	}
	return nil
}

type sessions struct {
	nodes []string

	mu     sync.Mutex
	idle   []*session
	opened closers
}

func (p *sessions) get() (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		s := p.idle[last]
		p.idle = p.idle[:last]
		return s, nil
	}
	s := &session{pool: p}
	for _, node := range p.nodes {
		conn, err := redis.Dial("tcp", node)
		if err != nil {
			return nil, err
		}
		s.conns, p.opened = append(s.conns, conn), append(p.opened, conn.Close)
		if err := compareAndDelete.Load(conn); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (p *sessions) put(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}
