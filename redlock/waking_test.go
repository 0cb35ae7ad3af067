package redlock_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// wakeLimit is how long after a suspend a context may stay live if nobody asks it.
const wakeLimit = 100 * time.Millisecond

// waysToAsk each report whether a context has ended.
var waysToAsk = map[string]func(context.Context) bool{
	"Err":   func(ctx context.Context) bool { return ctx.Err() != nil },
	"Cause": func(ctx context.Context) bool { return context.Cause(ctx) != nil },
	"Done":  func(ctx context.Context) bool { return isClosed(ctx.Done()) },
	"a new child": func(ctx context.Context) bool {
		child, cancel := context.WithTimeout(ctx, time.Hour)
		defer cancel()
		return child.Err() != nil
	},
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// withHeldContexts runs a test on each kind of context that a lease gives, with and without renewal.
func withHeldContexts(t *testing.T, test func(r *rig, ctx context.Context, suspend func(time.Duration))) {
	for name, options := range map[string][]redlock.Option{"renewing": nil, "without renewal": {redlock.WithoutRenewal()}} {
		t.Run(name+"/Context", func(t *testing.T) {
			withSuspend(t, func(r *rig, c *redlock.Client, suspend func(time.Duration)) {
				test(r, r.lock(c.Mutex("a", options...)).Context(), suspend)
			})
		})
		t.Run(name+"/Do", func(t *testing.T) {
			withSuspend(t, func(r *rig, c *redlock.Client, suspend func(time.Duration)) {
				assertOnly(r.T, c.Mutex("a", options...).Do(r.Context(), func(ctx context.Context) error {
					test(r, ctx, suspend)
					return nil
				}), redlock.ErrLost)
			})
		})
	}
}

// listen returns a function that lists which of a context's listeners have been told of its
// end. That function does not touch the context, and so cannot make it look at the clock.
func (r *rig) listen(ctx context.Context) (told func() []string) {
	child, cancel := context.WithTimeout(ctx, time.Hour)
	r.Cleanup(cancel)
	called := make(chan struct{})
	context.AfterFunc(ctx, func() { close(called) })
	listeners := map[string]<-chan struct{}{"Done": ctx.Done(), "a child": child.Done(), "AfterFunc": called}
	return func() (names []string) {
		for name, done := range listeners {
			if isClosed(done) {
				names = append(names, name)
			}
		}
		return names
	}
}

var everyListener = []string{"Done", "a child", "AfterFunc"}

func TestContextsEndSoonAfterALongSuspendThoughNobodyAsks(t *testing.T) {
	withHeldContexts(t, func(r *rig, ctx context.Context, suspend func(time.Duration)) {
		told := r.listen(ctx)
		r.pass(time.Second)
		require.Empty(r, told())
		suspend(2 * validity)
		r.pass(wakeLimit)
		assert.ElementsMatch(r, everyListener, told())
	})
}

func TestWhoeverAsksAContextAfterALongSuspendFindsItEnded(t *testing.T) {
	for question, ended := range waysToAsk {
		t.Run(question, func(t *testing.T) {
			withHeldContexts(t, func(r *rig, ctx context.Context, suspend func(time.Duration)) {
				r.pass(time.Second)
				require.False(r, ended(ctx))
				suspend(2 * validity)
				assert.True(r, ended(ctx))
			})
		})
	}
}

func TestAShortSuspendLengthensNoLeaseThatCannotReachItsNodes(t *testing.T) {
	for name, outage := range map[string]func(*rig, ...int){"stopped": (*rig).stop, "frozen": (*rig).freeze} {
		t.Run(name, func(t *testing.T) {
			withHeldContexts(t, func(r *rig, ctx context.Context, suspend func(time.Duration)) {
				end, told := time.Now().Add(validity), r.listen(ctx)
				r.pass(time.Second)
				outage(r, everyNode...)
				suspend(7 * time.Second)
				r.pass(time.Second)
				require.Empty(r, told(), "some validity is left")
				r.pass(time.Until(end) + wakeLimit)
				assert.ElementsMatch(r, everyListener, told())
			})
		})
	}
}

func TestABurstOfWaitingCallsReachesTheNodesInPortionsAndIsServed(t *testing.T) {
	const calls = 4100 // A portion is 4,096.
	withRig(t, func(r *rig) {
		c := r.clientOf(r.pools[:1])
		r.unlock(r.lock(c.Mutex("warm-up")))
		r.freeze(0)
		r.asked()
		results := make(chan error, calls)
		for i := range calls {
			go func() { results <- errorOf(c.Mutex(fmt.Sprint("burst", i)).Lock(r.Context())) }()
		}
		r.pass(time.Millisecond)
		assertOnly(r.T, errorOf(c.Mutex("impatient").Lock(r.within(time.Millisecond))), context.DeadlineExceeded)
		r.thaw(0)
		assert.Empty(r, r.askedAbout("impatient"))
		for range calls {
			require.NoError(r, <-results)
		}
	})
}
