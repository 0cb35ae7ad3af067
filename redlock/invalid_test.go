package redlock_test

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

const year = 366 * 24 * time.Hour

func numbered(count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint("n", i))
	}
	return names
}

func assertInvalid(t *testing.T, err error, want string) {
	t.Helper()
	if assert.ErrorIs(t, err, redlock.ErrInvalid, want) {
		assert.Contains(t, err.Error(), want)
		assert.Less(t, len(err.Error()), 300, "the message must not repeat a long argument")
	}
}

var badOptions = map[string]redlock.Option{
	"TTL 0s":            redlock.WithTTL(0),
	"TTL -1s":           redlock.WithTTL(-time.Second),
	"TTL 2.9ms":         redlock.WithTTL(2900 * time.Microsecond),
	"over 366 days":     redlock.WithTTL(year + 1),
	"drift factor -0.1": redlock.WithDriftFactor(-0.1),
	"drift factor 1 ":   redlock.WithDriftFactor(1),
	"drift factor NaN":  redlock.WithDriftFactor(math.NaN()),
	"no validity":       redlock.WithDriftFactor(0.9999),
	"maximum hold -1ns": redlock.WithMaxHold(-1),
	"fan-out 2":         redlock.WithFanout(2),
	"label":             redlock.WithLabel(strings.Repeat("x", 257)),
	"option is nil":     nil,
}

func TestABadNodeListIsRefused(t *testing.T) {
	withRig(t, func(r *rig) {
		assertInvalid(r.T, errorOf(redlock.Open(nil)), "no nodes")
		assertInvalid(r.T, errorOf(redlock.Open([]string{""})), "node 1")
		for want, pools := range map[string][]*pool.Pool{
			"no nodes":             nil,
			"the most is 64":       slices.Repeat(r.pools[:1], 65),
			"node 2 is not a pool": {r.pools[0], nil},
			"node 1 is not a pool": {{}},
			"listed twice":         {r.pools[0], r.pools[1], r.pools[0]},
		} {
			assertInvalid(r.T, errorOf(redlock.New(pools)), want)
		}
		assert.Empty(r, r.asked())
	})
}

func TestABadAddressDoesNotShowItsPassword(t *testing.T) {
	for _, address := range []string{"redis://:hunter2@localhost:port", "http://:hunter2@localhost", "redis://:hunter2%@localhost"} {
		_, err := redlock.Open([]string{address})
		assertInvalid(t, err, "node 1")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestABadOptionIsRefusedByTheClientBeforeAnyIO(t *testing.T) {
	withRig(t, func(r *rig) {
		for _, options := range []map[string]redlock.Option{badOptions, {
			"clock is nil":    redlock.WithClock(nil),
			"guard time -1ns": redlock.WithGuardTime(-1),
			"guard time 8784": redlock.WithGuardTime(year + 1),
			"prefix is over":  redlock.WithPrefix(strings.Repeat("x", 16385)),
			"prefix contains": redlock.WithPrefix("a~redlock:"),
		}} {
			for want, option := range options {
				assertInvalid(r.T, errorOf(redlock.New(r.pools, option)), want)
			}
		}
		assert.Empty(r, r.asked())
	})
}

func TestABadLockIsRefusedBeforeAnyIO(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.asked()
		refused := func(locker *redlock.Locker, want string) {
			assertInvalid(r.T, errorOf(locker.Lock(r.Context())), want)
			assertInvalid(r.T, r.try(locker), want)
			assertInvalid(r.T, locker.Do(r.Context(), idle), want)
		}
		everyTypeRefuses := func(name string, option redlock.Option, want string) {
			refused(c.Mutex(name, option), want)
			refused(c.MultiMutex([]string{"good", name}, option), want)
			refused(c.Semaphore(name, 2, option), want)
			refused(c.RWMutex(name, option).Locker, want)
			refused(c.RWMutex(name, option).Reader(), want)
			assertInvalid(r.T, c.Election(name, option).Run(r.Context(), idle), want)
			assertInvalid(r.T, errorOf(c.Election(name, option).Leader(r.Context())), want)
			assertInvalid(r.T, errorOf(c.OncePer(r.Context(), name, time.Hour, idle, option)), want)
		}
		for want, option := range badOptions {
			everyTypeRefuses("a", option, want)
		}
		for name, option := range map[string]redlock.Option{
			"WithPrefix":               redlock.WithPrefix("p"),
			"WithGuardTime":            redlock.WithGuardTime(time.Minute),
			"WithLogger":               redlock.WithLogger(slog.Default()),
			"WithObserver":             redlock.WithObserver(nil),
			"WithClock":                redlock.WithClock(clock.Real{}),
			"UnsafeAllowEviction":      redlock.UnsafeAllowEviction(),
			"UnsafeAllowUnknownUptime": redlock.UnsafeAllowUnknownUptime(),
		} {
			everyTypeRefuses("a", option, name+" is an option of the client")
		}
		for want, name := range map[string]string{
			"name is empty":      "",
			"name is over 16384": strings.Repeat("x", 16385),
			"own keys":           strings.Repeat("x", 1000) + "~redlock:queue",
		} {
			everyTypeRefuses(name, redlock.WithReentry(), want)
			assertInvalid(r.T, errorOf(c.Inspect(r.Context(), name)), want)
			assertInvalid(r.T, errorOf(c.Break(r.Context(), name)), want)
			assertInvalid(r.T, errorOf(c.UnsafeDelete(r.Context(), name)), want)
		}
		refused(c.MultiMutex(nil), "0 names")
		refused(c.MultiMutex(numbered(10_001)), "10001 names")
		refused(c.Semaphore("a", 0), "0 permits")
		refused(c.Semaphore("a", 100_001), "100001 permits")
		assert.Empty(r, r.asked())
	})
}

func TestABadCallIsRefusedBeforeAnyIO(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		ctx, reader, permit := r.Context(), r.lock(c.RWMutex("r").Reader()), r.lock(c.Semaphore("s", 1))
		r.asked()
		assertInvalid(r.T, c.Mutex("a").Do(ctx, nil), "function is nil")
		assertInvalid(r.T, c.Election("a").Run(ctx, nil), "function is nil")
		assertInvalid(r.T, errorOf(c.OncePer(ctx, "a", time.Hour, nil)), "function is nil")
		for _, period := range []time.Duration{-1, time.Millisecond - 1, year + 1} {
			assertInvalid(r.T, errorOf(c.OncePer(ctx, "a", period, idle)), "period")
		}
		assertInvalid(r.T, errorOf(c.List(ctx, strings.Repeat("x", 16385))), "prefix is over")
		for _, shared := range []*redlock.Lease{reader, permit} {
			assertInvalid(r.T, errorOf(shared.Fence(ctx)), "exclusive")
			assertInvalid(r.T, errorOf(shared.OncePer(ctx, "a", time.Hour, idle)), "exclusive")
		}
		assert.Empty(r, r.asked())
	})
}

func TestAPrefixAndANameCannotSpellAHelperKeyTogether(t *testing.T) {
	withRig(t, func(r *rig) {
		assertInvalid(r.T, r.try(r.client(redlock.WithPrefix("~red")).Mutex("lock:fence")), "own keys")
	})
}

func TestEachStatedLimitIsItselfAllowed(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		for _, locker := range []*redlock.Locker{
			c.Mutex(strings.Repeat("x", 16384)),
			c.Mutex(" {a}\r\n\x00\xff名前"),
			c.Mutex("a", redlock.WithTTL(3*time.Millisecond)),
			c.Mutex("a", redlock.WithTTL(year)),
			c.Mutex("a", redlock.WithDriftFactor(0)),
			c.Mutex("a", redlock.WithLabel(strings.Repeat("x", 256))),
			c.Semaphore("a", 100_000),
			c.MultiMutex(slices.Repeat([]string{"a"}, 10_000)),
		} {
			r.unlock(r.lock(locker))
		}
	})
}

func TestSemaphoresThatDisagreeOnTheLimitAreRefused(t *testing.T) {
	withClient(t, func(r *rig, c *redlock.Client) {
		r.lock(c.Semaphore("a", 2))
		assertInvalid(r.T, errorOf(c.Semaphore("a", 3).Lock(r.within(time.Minute))), "allow 2 permits, not 3")
	})
}
