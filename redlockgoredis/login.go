package redlockgoredis

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/redis/go-redis/v9/auth"
)

type provider = func(context.Context) (user, password string, err error)

// A login is each way in which go-redis takes credentials. The last that is set counts.
type login struct {
	user, password string
	plain          func() (user, password string)
	withContext    provider
	streaming      auth.StreamingCredentialsProvider
}

// isSet is false for the default user without a password, who needs no AUTH.
func (l login) isSet() bool { return l.password != "" || l.user != "" && l.user != "default" }

// provider returns nil if the credentials are fixed.
func (l login) provider() provider {
	var get func(context.Context) (auth.Credentials, error)
	switch {
	case l.streaming != nil:
		get = (&stream{source: l.streaming, turn: make(chan struct{}, 1)}).latest
	case l.withContext != nil:
		return l.withContext
	case l.plain != nil:
		get = func(context.Context) (auth.Credentials, error) { return auth.NewBasicCredentials(l.plain()), nil }
	default:
		return nil
	}
	return func(ctx context.Context) (user, password string, err error) {
		credentials, err := await(ctx, func() (auth.Credentials, error) { return get(ctx) }, func(auth.Credentials) {})
		if err != nil {
			return "", "", err
		}
		user, password = credentials.BasicAuth()
		return user, password, nil
	}
}

// A stream stays subscribed between dials, since a provider may stop refreshing
// its token when its last listener leaves.
type stream struct {
	source   auth.StreamingCredentialsProvider
	turn     chan struct{} // guards the rest
	listener *listener
	leave    func()
}

func (s *stream) latest(ctx context.Context) (auth.Credentials, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if s.listener == nil || s.listener.failed.Load() {
		if err := s.subscribe(); err != nil {
			return nil, err
		}
	}
	credentials := *s.listener.latest.Load()
	if credentials == nil {
		return nil, errors.New("the streaming provider gave no credentials")
	}
	return credentials, nil
}

func (s *stream) subscribe() error {
	next := new(listener)
	first, unsubscribe, err := s.source.Subscribe(next)
	if err != nil {
		return err
	}
	next.latest.CompareAndSwap(nil, &first) // An update may have overtaken it.
	if s.leave != nil {
		s.leave()
	}
	s.listener, s.leave = next, nil
	if unsubscribe != nil {
		// A pool has no Close, so the last subscription ends when it is collected.
		cleanup := runtime.AddCleanup(s, func(end auth.UnsubscribeFunc) { _ = end() }, unsubscribe)
		s.leave = func() {
			cleanup.Stop()
			_ = unsubscribe()
		}
	}
	return nil
}

type listener struct {
	latest atomic.Pointer[auth.Credentials]
	failed atomic.Bool
}

func (l *listener) OnNext(credentials auth.Credentials) { l.latest.Store(&credentials) }

func (l *listener) OnError(error) { l.failed.Store(true) }
