package eviction_test

import (
	"context"
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/eviction"
	"github.com/goredlock/go-redlock/redlock"
)

var length = flag.Duration("eviction-run", 4*time.Second, "how long to contend under each eviction policy")

// tableBound allows for the locks that are live at once, and for twice the resume
// marks, which live for over a minute. Locks that have expired must not pile up on top.
func tableBound(result eviction.Result) int {
	resumes := len(result.Ours.Of("hand-over")) / 2
	live := min(1, (eviction.TTL+time.Minute).Seconds()/length.Seconds())
	return 200 + int(2*live*float64(resumes))
}

func TestMain(m *testing.M) {
	eviction.Serve(bareLocks)
	m.Run()
}

// bareLocks have no defence against eviction, so they show that the run can catch an overlap.
func bareLocks(node string) (eviction.Lock, error) {
	client, err := redlock.Open([]string{node},
		redlock.WithPrefix("bare/"), redlock.WithTTL(eviction.TTL), redlock.UnsafeAllowEviction(), redlock.UnsafeNoGuard())
	return func(ctx context.Context, name string) (func(context.Context) error, error) {
		lease, err := client.Mutex(name).Lock(ctx)
		return lease.Unlock, err
	}, err
}

func TestProcessesNeverOverlapOnACacheThatEvictsHard(t *testing.T) {
	for _, policy := range eviction.Policies {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			result, err := eviction.Run(t.Context(), policy, *length)
			require.NoError(t, err)
			ours, bare := result.Ours.Judge(), result.Theirs.Judge()
			t.Logf("%.0f evictions a second, %d of locks in all; table peak %d\nall:     %+v\nmutexes: %+v\nbare:    %+v",
				result.EvictionRate, result.LocksEvicted, result.TablePeak, ours, result.Mutexes().Judge(), bare)

			assert.Positive(t, result.EvictionRate)
			assert.Positive(t, ours.Grants)
			assert.Zero(t, ours.Overlaps)
			assert.Zero(t, ours.StaleTokens)
			assert.Zero(t, result.Ours.Of("hand-over").Judge().Repeats)
			assert.Less(t, result.TablePeak, tableBound(result))
			if !strings.HasPrefix(policy, "volatile-") {
				return // The table may go, and the leases and done marks with it.
			}
			assert.Positive(t, result.TablePeak)
			assert.Zero(t, result.Mutexes().Judge().Losses)
			assert.Zero(t, ours.Repeats)
			for _, role := range []string{"mutex", "fence", "hand-over", "once", "reader", "permit", "abandon"} {
				assert.NotEmpty(t, result.Ours.Of(role), role)
			}
			if policy == "volatile-ttl" { // It evicts locks before anything else.
				assert.Positive(t, result.LocksEvicted)
				assert.Positive(t, bare.Overlaps)
			}
		})
	}
}
