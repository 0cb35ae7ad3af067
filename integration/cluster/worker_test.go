package cluster_test

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/contest"
	"github.com/goredlock/go-redlock/redlock"
)

const (
	// workerVariable turns the test binary into a worker. It holds the cluster's URL.
	workerVariable = "REDLOCK_TEST_CLUSTER_WORKER"
	// heldName is the lock that the test holds throughout, and that the workers want too.
	heldName = "held/0"
)

// contend prints its turns until its input ends.
func contend(url string) error {
	client, err := redlock.Open([]string{url}, timing...)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	output := json.NewEncoder(os.Stdout)
	player := contest.Player{Client: client, Stay: func() time.Duration { return rand.N(100 * time.Millisecond) }}
	contest.Play(ctx, func(turn contest.Turn) { err = cmp.Or(err, output.Encode(turn)) },
		contest.Role{Name: "rival", Locks: "held", Count: 1, Try: player.Mutex},
		contest.Role{Name: "mutex", Locks: "mutex", Count: 1, Try: player.Mutex},
		contest.Role{Name: "fence", Locks: "fence", Count: 1, Try: player.Fence},
		contest.Role{Name: "hand-over", Locks: "hand-over", Count: 1, Try: player.HandOver},
		contest.Role{Name: "once", Locks: "once", Count: 1, Try: player.Once},
		contest.Role{Name: "reader", Locks: "document", Count: 1, Try: player.Reader},
		contest.Role{Name: "writer", Locks: "document", Count: 1, Try: player.Mutex},
		contest.Role{Name: "permit", Locks: "semaphore", Count: 1, Try: player.Permit},
	)
	return err
}

// A worker is a process that contends for locks.
type worker struct {
	// stop returns once all its turns are in the record.
	stop   func()
	mu     sync.Mutex
	record contest.Record
}

func startWorker(t *testing.T, url string) *worker {
	binary, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(binary)
	cmd.Env, cmd.Stderr = append(os.Environ(), workerVariable+"="+url), new(strings.Builder)
	input, err := cmd.StdinPipe()
	require.NoError(t, err)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())

	w := &worker{}
	var reading sync.WaitGroup
	reading.Go(func() { w.read(json.NewDecoder(output)) })
	w.stop = sync.OnceFunc(func() {
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = input.Close()
		reading.Wait()
		assert.NoError(t, cmd.Wait(), "%s", cmd.Stderr)
	})
	t.Cleanup(w.stop)
	return w
}

func (w *worker) read(turns *json.Decoder) {
	for {
		var turn contest.Turn
		if turns.Decode(&turn) != nil {
			return
		}
		w.mu.Lock()
		w.record = append(w.record, turn)
		w.mu.Unlock()
	}
}

// awaitTurns waits for a new turn of the worker's at each kind of lock.
func (w *worker) awaitTurns(t *testing.T, since time.Time) {
	t.Helper()
	eventually(t, func(t require.TestingT) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, role := range []string{"mutex", "fence", "hand-over", "reader", "writer", "permit"} {
			require.True(t, slices.ContainsFunc(w.record, func(turn contest.Turn) bool {
				return turn.Role == role && turn.From.After(since)
			}), "no turn as %s", role)
		}
	})
}
