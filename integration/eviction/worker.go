package eviction

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/goredlock/go-redlock/integration/contest"
	"github.com/goredlock/go-redlock/redlock"
)

const (
	// workerVariable holds a worker's node, and how long it is to contend.
	workerVariable = "REDLOCK_TEST_EVICTION_WORKER"
	prefix         = "locks/"
	otherRole      = "other"
	mutexes        = 8

	// TTL is every contended lock's, and the guard time.
	TTL = 3 * time.Second
)

// A Library is another way to lock, which contends on names of its own, for comparison.
type Library func(node string) (Lock, error)

// A Lock waits for a mutex. Its unlock fails if the mutex was lost.
type Lock func(ctx context.Context, name string) (unlock func(context.Context) error, err error)

// Serve returns at once, unless [Run] started this process. Then it contends, and exits.
func Serve(other Library) {
	orders, ok := os.LookupEnv(workerVariable)
	if !ok {
		return
	}
	if err := contend(orders, other); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func contend(orders string, other Library) error {
	var (
		node   string
		length time.Duration
	)
	if _, err := fmt.Sscan(orders, &node, &length); err != nil {
		return err
	}
	theirs, err := other(node)
	if err != nil {
		return err
	}
	client, err := redlock.Open([]string{node}, redlock.WithPrefix(prefix), redlock.WithTTL(TTL), redlock.WithGuardTime(TTL))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := awaitFirstGrant(client); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(context.Background(), length)
	defer cancel()
	output := json.NewEncoder(os.Stdout)
	ours := contest.Player{Client: client, Stay: stay}
	contest.Play(ctx, func(turn contest.Turn) { err = cmp.Or(err, output.Encode(turn)) },
		contest.Role{Name: otherRole, Locks: "other", Count: mutexes, Try: theirs.try},
		contest.Role{Name: "mutex", Locks: "mutex", Count: mutexes, Try: ours.Mutex},
		contest.Role{Name: "fence", Locks: "fence", Count: 2, Try: ours.Fence},
		contest.Role{Name: "hand-over", Locks: "hand-over", Count: 2, Try: ours.HandOver},
		contest.Role{Name: "once", Locks: "once", Count: 2, Try: ours.Once},
		contest.Role{Name: "reader", Locks: "document", Count: 2, Try: ours.Reader},
		contest.Role{Name: "writer", Locks: "document", Count: 2, Try: ours.Mutex},
		contest.Role{Name: "permit", Locks: "semaphore", Count: 2, Try: ours.Permit},
		contest.Role{Name: "abandon", Locks: "abandoned", Count: 1, Try: ours.Abandon},
	)
	return err
}

// awaitFirstGrant keeps the guard time at the start out of the run.
func awaitFirstGrant(client *redlock.Client) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, err := client.Mutex(fmt.Sprint("first-", os.Getpid()), redlock.WithoutRenewal()).Lock(ctx)
	return err
}

// stay is mostly short, and now and then long enough for a renewal.
func stay() time.Duration {
	if rand.N(50) == 0 {
		return TTL * 2 / 5
	}
	return rand.N(60 * time.Millisecond)
}

func (lock Lock) try(ctx context.Context, name string) contest.Record {
	unlock, err := lock(ctx, name)
	if err != nil {
		return nil
	}
	turn := contest.Turn{From: time.Now(), Seats: 1}
	time.Sleep(stay())
	turn.To = time.Now()
	turn.Lost = unlock(context.Background()) != nil
	return contest.Record{turn}
}
