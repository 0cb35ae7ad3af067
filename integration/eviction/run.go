// Package eviction has several processes contend for every type of lock on one
// server that is evicting thousands of keys a second.
package eviction

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/goredlock/go-redlock/integration/contest"
)

const processes = 3

// Policies are those under which Redis evicts.
var Policies = []string{
	"volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl",
	"allkeys-lru", "allkeys-lfu", "allkeys-random",
}

// A Result is what happened in one run.
type Result struct {
	// Ours are go-redlock's turns, and Theirs those of the other [Library].
	Ours, Theirs contest.Record
	// EvictionRate is the server's, in keys a second.
	EvictionRate float64
	// LocksEvicted is how often the key of a lock of ours was evicted.
	LocksEvicted int
	// TablePeak is the most fields that our table was seen to have.
	TablePeak int
}

// Mutexes are those of our turns that held a mutex, and had no readers.
func (r Result) Mutexes() contest.Record { return r.Ours.Of("mutex", "fence", "hand-over", "once") }

// Run starts a cache, and has copies of this program, which must call [Serve], contend on it.
func Run(ctx context.Context, policy string, length time.Duration) (result Result, err error) {
	c, err := startCache(policy)
	if err != nil {
		return Result{}, err
	}
	var (
		background, workers, starting sync.WaitGroup
		records                       [processes]contest.Record
		failures                      [processes]error
		churned, watched              error
	)
	running, stop := context.WithCancel(ctx)
	background.Go(func() { watched = c.watch(running, &result) })
	for i := range processes {
		starting.Add(1)
		workers.Go(func() { records[i], failures[i] = runWorker(ctx, c.Addr(), length, sync.OnceFunc(starting.Done)) })
	}
	// Under allkeys-* the churn may keep a node that has yet to vote from ever doing so.
	starting.Wait()
	background.Go(func() { churned = c.churn(running, &result) })
	workers.Wait()
	stop()
	background.Wait()

	for _, record := range records {
		for _, turn := range record {
			if turn.Role == otherRole {
				result.Theirs = append(result.Theirs, turn)
			} else {
				result.Ours = append(result.Ours, turn)
			}
		}
	}
	return result, errors.Join(errors.Join(failures[:]...), churned, watched, c.close())
}

// runWorker calls started, at least once, when the worker has begun to contend or has failed.
func runWorker(ctx context.Context, node string, length time.Duration, started func()) (record contest.Record, err error) {
	defer started()
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var complaints strings.Builder
	worker := exec.CommandContext(ctx, program)
	worker.Env, worker.Stderr = append(os.Environ(), fmt.Sprintf("%s=%s %d", workerVariable, node, length)), &complaints
	output, err := worker.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := worker.Start(); err != nil {
		return nil, err
	}
	for turns := json.NewDecoder(output); turns.More() && err == nil; started() {
		var turn contest.Turn
		err = turns.Decode(&turn)
		record = append(record, turn)
	}
	if err := errors.Join(err, output.Close(), worker.Wait()); err != nil {
		return nil, fmt.Errorf("worker: %w: %s", err, &complaints)
	}
	return record, nil
}
