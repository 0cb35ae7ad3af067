//go:build unix

package faultrun

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	runLength = flag.Duration("fault-run", 12*time.Second, "how long TestFaultRun injects faults, at least, on 1, 3 and 5 nodes at once")
	runSeed   = flag.Uint64("fault-seed", 0, "the seed of TestFaultRun's choices, though not of their timing; 0 picks one")
)

const (
	// patience is how long a loaded machine gets for what should take a few seconds.
	patience = 3 * time.Minute
	// Each kind of grant must be seen this often under faults, and once more for each grantEvery of the run.
	leastGrants, grantEvery = 10, 10 * time.Second
	leastGrantsHealed       = 5
)

func TestFaultRun(t *testing.T) {
	seed := cmp.Or(*runSeed, rand.Uint64())
	t.Logf("-fault-seed %d", seed)
	// Unlike parallel tests, these all run at once however few cores there are.
	var sizes sync.WaitGroup
	for _, nodeCount := range []int{1, 3, 5} {
		sizes.Go(func() {
			t.Run(fmt.Sprint(nodeCount, " nodes"), func(t *testing.T) {
				runFaults(t, nodeCount, rand.New(rand.NewPCG(seed, uint64(nodeCount))))
			})
		})
	}
	sizes.Wait()
}

func runFaults(t *testing.T, nodeCount int, seeds *rand.Rand) {
	w := newWorld(t, nodeCount, seeds)

	injectFaults(t, w, seeds)
	awaitProgress(t, w)
	clientsErr := w.stopClients()

	tenures, began := w.history.all(), time.Now()
	require.NoError(t, errors.Join(clientsErr, Check(tenures, patience+*runLength)))
	t.Logf("%d tenures are legal, checked in %v", len(tenures), time.Since(began).Round(time.Millisecond))
}

// injectFaults goes on until the run has had its time, every fault and enough
// grants of each kind. It leaves everything healed.
func injectFaults(t *testing.T, w *world, seeds *rand.Rand) {
	w.history.countAfresh()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var injected counts
	var nemeses sync.WaitGroup
	for _, lane := range lanes {
		n := nemesis{w, fork(seeds)}
		timeline := new(strings.Builder)
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(timeline)
			}
		})
		nemeses.Go(func() {
			defer stop()
			assert.NoError(t, n.run(ctx, lane, &injected, timeline))
		})
	}
	end, grants := time.Now().Add(*runLength), &w.history.counts
	assert.Eventually(t, func() bool {
		return ctx.Err() != nil || time.Now().After(end) &&
			injected.reach(1, faultKinds()) && grants.reach(leastGrants+int(*runLength/grantEvery), grantKinds())
	}, *runLength+patience, 100*time.Millisecond, "too few faults or grants to prove anything")
	stop()
	nemeses.Wait()
	t.Log("faults:", injected.show(faultKinds()))
	t.Log("grants under faults:", grants.show(grantKinds()))
}

// awaitProgress wants new grants of every kind, and for every client.
func awaitProgress(t *testing.T, w *world) {
	w.history.countAfresh()
	began, grants, wanted := time.Now(), &w.history.counts, grantKinds()
	for _, h := range w.hosts {
		require.NotNil(t, h.client, "%s has no client", h.name)
		wanted = append(wanted, h.client.name)
	}
	assert.Eventually(t, func() bool { return grants.reach(leastGrantsHealed, wanted) }, patience, 50*time.Millisecond, "no progress after healing")
	t.Logf("grants in %v after healing: %s", time.Since(began).Round(time.Millisecond), grants.show(wanted))
}

func faultKinds() (names []string) {
	for _, lane := range lanes {
		for _, f := range lane.faults {
			names = append(names, f.name)
		}
	}
	return names
}

func grantKinds() (names []string) {
	for _, workload := range workloads {
		names = append(names, workload.name)
	}
	return append(slices.Compact(names), resumeWorkload, tokensCount)
}
