package sim

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	quickBatch   = 120
	mostFailures = 10
	reportEvery  = 10_000
)

var (
	schedules = flag.Uint64("schedules", quickBatch, "how many schedules to run")
	firstSeed = flag.Uint64("first-seed", 1, "the seed of the first schedule")
	onlyNamed = flag.String("scenario", "", "skip the seeds whose scenario does not have this in its name")
	onlySeed  = flag.Uint64("seed", 0, "run this schedule alone, and print its trace")
)

type scenario struct {
	name string
	play func(*world)
}

var (
	randomScenarios = []scenario{
		{"chaos on a mutex", chaos(mutexA)},
		{"chaos on readers and writers", chaos(mutexA, readerA, readerA)},
		{"chaos on a semaphore", chaos(semaphoreA)},
		{"chaos on weighted permits", chaos(weighted(1), weighted(2), weighted(3), weighted(5))},
		{"chaos on jobs", chaosOnJobs},
		{"chaos on several names", chaos(mutexA, mutexB, mutexAB)},
		{"chaos on every type", chaos(mutexA, mutexAB, readerA, semaphoreA)},
	}
	races = []scenario{
		{"expiry race", expiryRace},
		{"forgotten grant", forgottenGrant},
		{"false first boot", falseFirstBoot},
		{"total loss", totalLoss},
		{"open vote", openVote},
		{"late rollback", lateRollback},
		{"revocation", revocation},
		{"skewed tokens", skewedTokens},
		{"stale hand-over", staleHandOver},
		{"late copy", lateCopy},
		{"outlived guard", outlivedGuard},
		{"false first use", falseFirstUse},
		{"evicted lock", evictedLock},
		{"changed policy", changedPolicy},
		{"evicted marks", evictedMarks},
		{"other list, resized", func(w *world) { otherList(w, resizings) }},
		{"other list, replaced", func(w *world) { otherList(w, replacements) }},
		{"other list, barely shared", func(w *world) { otherList(w, migrations) }},
		{"abandoned server", abandonedServer},
		{"job in a rolling restart", rollingRestart},
		{"job between partitions", partitionedJob},
		{"job with a wrong clock", wrongClock},
		{"jobs under one lease", sharedLease},
		{"job with a lost mark", interruptedMark},
		{"weights on two quorums", splitWeights},
		{"weight among small calls", largeAmongSmall},
		{"minimum hold", minimumHold},
		{"passed locks", passedLocks},
		{"far waiter among passed locks", farAmongPassers},
	}
)

// scenarioOf gives every third seed to the random scenarios and the rest to the races, each in turn.
func scenarioOf(seed uint64) scenario {
	if seed%3 == 0 {
		return randomScenarios[seed/3%uint64(len(randomScenarios))]
	}
	return races[(seed-seed/3-1)%uint64(len(races))]
}

func TestSchedules(t *testing.T) {
	// One thread keeps the order of goroutines nearly fixed, and is quicker too.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	t.Setenv("GODEBUG", os.Getenv("GODEBUG")+",tracebacklabels=1")
	first, count := *firstSeed, *schedules
	if *onlySeed != 0 {
		first, count = *onlySeed, 1
	}
	named := func(s scenario) bool { return strings.Contains(s.name, *onlyNamed) }
	require.True(t, slices.ContainsFunc(slices.Concat(randomScenarios, races), named), "there is no such scenario")
	seen, failures := coverage{}, 0
	for seed, done := first, uint64(0); done < count; seed++ {
		if !named(scenarioOf(seed)) {
			continue
		}
		done++
		record := run(t, seed, scenarioOf(seed).play)
		seen.add(&record.history)
		if *onlySeed != 0 {
			t.Logf("%s:\n%s", scenarioOf(seed).name, record.trace())
		}
		if err := record.check(); err != nil {
			t.Errorf("seed %d (%s): %v\nreplay: go test ./internal/sim -v -run TestSchedules -seed %d", seed, scenarioOf(seed).name, err, seed)
			if failures++; failures == mostFailures {
				t.FailNow()
			}
		}
		if done%reportEvery == 0 || done == count {
			t.Logf("%d schedules from seed %d, %d failed; %v", done, first, failures, seen)
		}
	}
	if count >= quickBatch && *onlyNamed == "" {
		assert.Empty(t, seen.missing(), "the schedules never did this, so its checks prove nothing")
	}
}

// run plays one schedule. A panic on any of its goroutines shows the seed as a label in the traceback.
func run(t *testing.T, seed uint64, play func(*world)) (record *recorder) {
	cryptotest.SetGlobalRandom(t, seed)
	pprof.SetGoroutineLabels(pprof.WithLabels(context.Background(), pprof.Labels("seed", fmt.Sprint(seed))))
	defer func() {
		if stuck := recover(); stuck != nil {
			panic(fmt.Sprintf("seed %d: %v", seed, stuck))
		}
	}()
	synctest.Test(t, func(*testing.T) {
		w := newWorld(seed)
		record = w.recorder
		play(w)
		w.logf("the TTL was %v, the guard time %v, the drift factor %v, with %d nodes", w.ttl, w.guard, w.driftFactor, len(w.nodes))
		w.heal()
		w.expectProgress()
		w.close()
	})
	return record
}
