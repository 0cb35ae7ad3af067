package sim

import (
	"bytes"
	"io"
	"sync"
	"time"
)

// A stream is one direction of a connection. As with TCP, bytes arrive in order,
// and none arrives after one that is lost.
type stream struct {
	lane *lane
	wake chan struct{}

	mu      sync.Mutex
	packets []packet
	gap     bool
	err     error
}

// A packet without data is the end of its stream.
type packet struct {
	due  time.Time
	data []byte
}

func newStream(l *lane) *stream { return &stream{lane: l, wake: make(chan struct{}, 1)} }

func (s *stream) Write(data []byte) (int, error) {
	due, lost := s.lane.arrival()
	s.change(func() {
		if s.gap = s.gap || lost; !s.gap {
			s.packets = append(s.packets, packet{due, bytes.Clone(data)})
		}
	})
	return len(data), nil
}

// finish ends the stream behind what is on its way.
func (s *stream) finish() {
	due, _ := s.lane.arrival()
	s.change(func() { s.packets = append(s.packets, packet{due: due}) })
}

// abort fails the reader at once.
func (s *stream) abort(err error) { s.change(func() { s.err = err }) }

// busy reports whether anything is on its way to a reader that will take it.
func (s *stream) busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err == nil && len(s.packets) > 0 && s.packets[0].data != nil
}

func (s *stream) change(apply func()) {
	s.mu.Lock()
	apply()
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *stream) Read(buffer []byte) (int, error) {
	for {
		n, next, err := s.take(buffer)
		if n > 0 || err != nil {
			return n, err
		}
		select {
		case <-s.wake:
		case <-next:
		}
	}
}

// take reads what has arrived, or else says when the next packet does.
func (s *stream) take(buffer []byte) (n int, next <-chan time.Time, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil || len(s.packets) == 0 {
		return 0, nil, s.err
	}
	head := &s.packets[0]
	if wait := time.Until(head.due); wait > 0 {
		return 0, time.After(wait), nil
	}
	if head.data == nil {
		return 0, nil, io.EOF
	}
	n = copy(buffer, head.data)
	if head.data = head.data[n:]; len(head.data) == 0 {
		s.packets = s.packets[1:]
	}
	return n, nil, nil
}
