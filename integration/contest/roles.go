package contest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// glance is how often a holder looks at its lease, and the least time between a role's tries.
const glance = 10 * time.Millisecond

// A Role is one way to use locks.
type Role struct {
	Name string
	// Locks is the stem of its names, and Count their number.
	Locks string
	Count int
	// Try waits for a lock until ctx ends, and returns the turns that came of it.
	Try func(ctx context.Context, name string) Record
}

// Play plays each role on each of its names, over and over, until ctx ends.
// It passes each turn to note, one at a time.
func Play(ctx context.Context, note func(Turn), roles ...Role) {
	var (
		players sync.WaitGroup
		noting  sync.Mutex
	)
	for _, role := range roles {
		for i := range role.Count {
			name := fmt.Sprint(role.Locks, "/", i)
			players.Go(func() {
				for ; ctx.Err() == nil; time.Sleep(glance) {
					for _, turn := range role.Try(ctx, name) {
						turn.Role = role.Name
						if turn.Name == "" {
							turn.Name = name
						}
						noting.Lock()
						note(turn)
						noting.Unlock()
					}
				}
			})
		}
	}
	players.Wait()
}

// A Player has the roles of one client. Its methods are each a [Role.Try].
type Player struct {
	Client *redlock.Client
	// Stay says how long to hold a lock.
	Stay func() time.Duration
}

// Permits is the size of the semaphores of [Player.Permit].
const Permits = 2

// Mutex holds a mutex.
func (p Player) Mutex(ctx context.Context, name string) Record {
	return p.visit(ctx, p.Client.Mutex(name), 1)
}

// Reader holds the read side of a lock whose write side is [Player.Mutex].
func (p Player) Reader(ctx context.Context, name string) Record {
	return p.visit(ctx, p.Client.RWMutex(name).Reader(), math.MaxInt32)
}

// Permit holds a permit.
func (p Player) Permit(ctx context.Context, name string) Record {
	return p.visit(ctx, p.Client.Semaphore(name, Permits), Permits)
}

// Fence holds a mutex with a fencing token.
func (p Player) Fence(ctx context.Context, name string) Record {
	lease, err := p.Client.Mutex(name).Lock(ctx)
	if err != nil {
		return nil
	}
	turn := Turn{From: time.Now(), Seats: 1}
	turn.Token, _ = lease.Fence(ctx) // A turn without a token is still a turn.
	return Record{release(lease, p.hold(lease, turn))}
}

// HandOver holds a mutex, detaches it and resumes it. Then it tries to resume it again.
func (p Player) HandOver(ctx context.Context, name string) Record {
	lease, err := p.Client.Mutex(name).Lock(ctx)
	if err != nil {
		return nil
	}
	first := p.hold(lease, Turn{From: time.Now(), Seats: 1})
	handOver, err := lease.Detach(ctx)
	if err != nil {
		return Record{release(lease, first)}
	}
	record := Record{first}
	for try := range 2 {
		resumed, err := p.Client.Resume(ctx, handOver)
		if err != nil {
			record[0].Lost = record[0].Lost || try == 0 && errors.Is(err, redlock.ErrLost)
			break
		}
		record = append(record, release(resumed, p.hold(resumed, Turn{From: time.Now(), Seats: 1, Deed: handOver})))
	}
	return record
}

// Once runs a job that is due once a year.
func (p Player) Once(ctx context.Context, name string) Record {
	var turn Turn
	ran, err := p.Client.OncePer(ctx, name, 365*24*time.Hour, func(ctx context.Context) error {
		turn = p.hold(redlock.FromContext(ctx), Turn{From: time.Now(), Seats: 1})
		return nil
	})
	if !ran {
		time.Sleep(p.Stay())
		return nil
	}
	if err == nil { // After an error the success may be unrecorded, and the job may run again.
		turn.Deed = name
	}
	return Record{turn}
}

// Abandon takes a short lock on a new name, and leaves it to expire.
func (p Player) Abandon(ctx context.Context, name string) Record {
	name += "/" + rand.Text()
	if _, err := p.Client.Mutex(name, redlock.WithTTL(100*time.Millisecond), redlock.WithoutRenewal()).Lock(ctx); err != nil {
		return nil
	}
	now := time.Now()
	return Record{{Name: name, From: now, To: now, Seats: 1}}
}

func (p Player) visit(ctx context.Context, locker *redlock.Locker, seats int) Record {
	lease, err := locker.Lock(ctx)
	if err != nil {
		return nil
	}
	return Record{release(lease, p.hold(lease, Turn{From: time.Now(), Seats: seats}))}
}

// hold ends the turn at the last time after which the lease was still seen to be valid.
func (p Player) hold(lease *redlock.Lease, turn Turn) Turn {
	for end := time.Now().Add(p.Stay()); turn.To.Before(end); time.Sleep(min(glance, time.Until(end))) {
		now := time.Now()
		if turn.Lost = lease.Context().Err() != nil; turn.Lost {
			break
		}
		turn.To = now
	}
	if turn.To.IsZero() { // It was never seen valid, so it is set against no other turn.
		turn.To, turn.Name = turn.From, rand.Text()
	}
	return turn
}

func release(lease *redlock.Lease, turn Turn) Turn {
	turn.Lost = errors.Is(lease.Unlock(context.Background()), redlock.ErrLost) || turn.Lost
	return turn
}
