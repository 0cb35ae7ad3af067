package redlock_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/redlock"
)

// A snare holds up the callbacks that run while it is set, until it is lifted.
type snare struct {
	set    atomic.Bool
	caught atomic.Int64
	lifted chan struct{}
}

func newSnare() *snare { return &snare{lifted: make(chan struct{})} }

func (s *snare) enter() {
	if s.set.Load() {
		s.caught.Add(1)
		<-s.lifted
	}
}

func (s *snare) lift() { close(s.lifted) }

func (s *snare) logger() redlock.Option {
	return redlock.WithLogger(slog.New(snaredHandler{slog.DiscardHandler, s}))
}

// A snaredHandler has no mutex, unlike slog's own: a bubble cannot tell that one waits on that.
type snaredHandler struct {
	slog.Handler
	snare *snare
}

func (snaredHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h snaredHandler) Handle(context.Context, slog.Record) error {
	h.snare.enter()
	return nil
}

func snaredObserver(kind redlock.EventKind) func(*snare) redlock.Option {
	return func(s *snare) redlock.Option {
		return redlock.WithObserver(func(_ context.Context, event redlock.Event) {
			if event.Kind == kind {
				s.enter()
			}
		})
	}
}

func TestAStuckLoggerOrObserverCostsNoLease(t *testing.T) {
	for name, callback := range map[string]func(*snare) redlock.Option{
		"logger":               (*snare).logger,
		"observer of votes":    snaredObserver(redlock.EventVote),
		"observer of renewals": snaredObserver(redlock.EventRenew),
		"observer of losses":   snaredObserver(redlock.EventHold),
		"observer of nodes":    snaredObserver(redlock.EventNode),
	} {
		t.Run(name, func(t *testing.T) {
			withClient(t, func(r *rig, operator *redlock.Client) {
				s := newSnare()
				defer s.lift()
				c, paths := r.routedClient(callback(s))
				doomed := numbered(2 * len(r.nodes))
				for _, name := range doomed {
					r.lock(c.Mutex(name))
					r.pass(30 * time.Millisecond)
				}
				kept := r.lock(c.Mutex("kept"))
				r.pass(time.Second)

				s.set.Store(true)
				for _, name := range doomed {
					require.NoError(r, errorOf(operator.Break(r.Context(), name)))
				}
				for _, path := range paths {
					r.pass(10 * time.Second)
					path.cut()
					r.pass(time.Second)
					path.mend()
				}
				r.pass(20 * time.Second)
				require.Positive(r, s.caught.Load())
				assert.NoError(r, context.Cause(kept.Context()))
			})
		})
	}
}

func TestALeaseIsRenewedWhileTheObserverOfItsCallDawdles(t *testing.T) {
	for _, kind := range []redlock.EventKind{redlock.EventAcquire, redlock.EventWait} {
		t.Run(kind.String(), func(t *testing.T) {
			withRig(t, func(r *rig) {
				s := newSnare()
				s.set.Store(true)
				time.AfterFunc(3*validity, s.lift)
				lease := r.lock(r.client(snaredObserver(kind)(s)).Mutex("a"))
				require.Positive(r, s.caught.Load())
				assert.NoError(r, context.Cause(lease.Context()))
			})
		})
	}
}

// Whoever asks a context may hold a mutex that the callback needs.
func TestAContextThatFindsItsLeaseLostWaitsForNoCallback(t *testing.T) {
	for name, callback := range map[string]func(*snare) redlock.Option{
		"logger": (*snare).logger, "observer": snaredObserver(redlock.EventHold),
	} {
		for question, ask := range waysToAsk {
			t.Run(name+"/"+question, func(t *testing.T) {
				withRig(t, func(r *rig) {
					s, host := newSnare(), clock.NewFake(1)
					defer s.lift()
					ctx := r.lock(r.client(callback(s), redlock.WithClock(host)).Mutex("a")).Context()
					s.set.Store(true)
					host.Jump(time.Minute)

					answered := r.start(func() error { ask(ctx); return nil })
					assert.Len(r, answered, 1, "the caller waits for the callback")
					r.pass(validity)
					assert.Positive(r, s.caught.Load(), "the loss was not reported")
				})
			})
		}
	}
}
