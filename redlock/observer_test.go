package redlock_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// A journal gathers what a client reports.
type journal struct {
	mu     sync.Mutex
	events []redlock.Event
	log    strings.Builder
}

func (j *journal) observe(_ context.Context, event redlock.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, event)
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.log.Write(line)
}

func (j *journal) of(kind redlock.EventKind) []redlock.Event {
	synctest.Wait()
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.events), func(e redlock.Event) bool { return e.Kind != kind })
}

func (j *journal) lines() []string {
	synctest.Wait()
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Collect(strings.Lines(j.log.String()))
}

func withJournal(t *testing.T, test func(*rig, *redlock.Client, *journal)) {
	withRig(t, func(r *rig) {
		j := new(journal)
		test(r, r.client(redlock.WithObserver(j.observe), redlock.WithLogger(slog.New(slog.NewTextHandler(j, nil)))), j)
	})
}

func TestALocksLifeIsObservedAndNotLogged(t *testing.T) {
	withJournal(t, func(r *rig, c *redlock.Client, j *journal) {
		lease := r.lock(c.Mutex("a"))
		require.NoError(r, errorOf(lease.Fence(r.Context())))
		r.pass(4 * time.Second)
		r.unlock(lease)
		for kind, count := range map[redlock.EventKind]int{
			redlock.EventWait: 1, redlock.EventAcquire: 1, redlock.EventFence: 1, redlock.EventRenew: 1,
			redlock.EventRelease: 1, redlock.EventHold: 1, redlock.EventVote: 3 + 5, redlock.EventNode: 0,
		} {
			require.Len(r, j.of(kind), count, kind)
			for _, event := range j.of(kind) {
				require.NoError(r, event.Err, kind)
				assert.Equal(r, []string{"a"}, event.Names)
				assert.Equal(r, redlock.Exclusive, event.Mode)
				assert.Equal(r, kind == redlock.EventVote, event.Node != "")
			}
		}
		assert.Equal(r, 4*time.Second, j.of(redlock.EventHold)[0].Duration)
		assert.Empty(r, j.lines())
	})
}

func TestALossThatOnlyUnlockFindsIsLogged(t *testing.T) {
	withJournal(t, func(r *rig, c *redlock.Client, j *journal) {
		lease := r.lock(c.Mutex("a"))
		r.erase()
		require.ErrorIs(r, lease.Unlock(r.Context()), redlock.ErrLost)
		assert.Len(r, j.lines(), 1)
	})
}

func TestAWaitIsOneEventAroundItsAttempts(t *testing.T) {
	withJournal(t, func(r *rig, c *redlock.Client, j *journal) {
		r.lock(r.client().Mutex("a"))
		start := time.Now()
		_, err := c.RWMutex("a").Reader().Lock(r.within(time.Second))
		assert.Equal(r, []redlock.Event{{
			Kind: redlock.EventWait, Names: []string{"a"}, Mode: redlock.Read, Start: start, Duration: time.Second, Err: err,
		}}, j.of(redlock.EventWait))
		assert.Greater(r, len(j.of(redlock.EventAcquire)), 1)
		assertOnly(r.T, j.of(redlock.EventAcquire)[0].Err, redlock.ErrTaken)
		assertOnly(r.T, j.of(redlock.EventVote)[0].Err, redlock.ErrTaken)
	})
}

func TestALossIsReportedOnce(t *testing.T) {
	withJournal(t, func(r *rig, c *redlock.Client, j *journal) {
		lease := r.lock(c.Mutex("a"))
		r.pass(time.Second)
		r.erase()
		r.pass(15 * time.Second)
		require.Error(r, lease.Unlock(r.Context()))
		for _, kind := range []redlock.EventKind{redlock.EventRenew, redlock.EventHold} {
			require.Len(r, j.of(kind), 1, kind)
			assertOnly(r.T, j.of(kind)[0].Err, redlock.ErrLost)
		}
		assert.Empty(r, j.of(redlock.EventRelease))
		require.Len(r, j.lines(), 1)
		assert.Regexp(r, `level=WARN msg="redlock: lock lost" error=.*\\"a\\"`, j.lines()[0])
	})
}

func TestANodeIsReportedWhenItLosesItsVoteAndWhenItHasItBack(t *testing.T) {
	withJournal(t, func(r *rig, _ *redlock.Client, j *journal) {
		r.stop(3)
		r.pass(5 * time.Second)
		r.restart(3)
		r.pass(10 * time.Second)
		require.Len(r, j.of(redlock.EventNode), 1)
		r.pass(time.Second)

		events, lines := j.of(redlock.EventNode), j.lines()
		require.Len(r, events, 2)
		require.Error(r, events[0].Err)
		require.NoError(r, events[1].Err)
		assert.Equal(r, "node3:6379", events[0].Node)
		require.Len(r, lines, 2)
		assert.Contains(r, lines[0], `level=WARN msg="redlock: node lost its vote" node=node3:6379 reason=`)
		assert.Contains(r, lines[1], `level=INFO msg="redlock: node votes again" node=node3:6379`)
	})
}

func TestEveryEventOfALockHasItsCallersValues(t *testing.T) {
	type key struct{}
	withRig(t, func(r *rig) {
		var j journal
		c := r.client(redlock.WithObserver(func(ctx context.Context, event redlock.Event) {
			assert.Equal(r, "trace", ctx.Value(key{}), event.Kind)
			j.observe(ctx, event)
		}))
		require.NoError(r, c.Mutex("a").Do(context.WithValue(r.Context(), key{}, "trace"), func(context.Context) error {
			r.pass(4 * time.Second)
			return nil
		}))
		assert.NotEmpty(r, j.of(redlock.EventRenew))
	})
}
