//go:build unix

package cli_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
)

// stubborn has a grandchild, and both ignore TERM. It needs a lifeline.
const stubborn = `exec 9>lifeline >/dev/null 2>&1; trap '' TERM HUP; sleep 100 & echo $PPID >ready; wait`

// stubbornAndWatched is ready once a signal has come back through the watchdog,
// which by then has tied the group to its own life.
const stubbornAndWatched = `exec 9>lifeline >/dev/null 2>&1; trap '' TERM HUP; trap 'echo $PPID >ready' USR1; sleep 100 &
read _ _ _ wrapper _ </proc/$PPID/stat; kill -USR1 $wrapper; wait; wait`

// notesTerm answers TERM by making the file "warned", and goes on. It needs a lifeline.
const notesTerm = `exec 9>lifeline; trap 'touch warned' TERM; echo $$ >ready; while :; do sleep 0.02; done`

// lifeline makes a FIFO, and returns a check for whether any process has it open.
// Unlike a look at process ids, this does not mistake a zombie for the living.
func (u *user) lifeline() (alive func() bool) {
	require.NoError(u.t, syscall.Mkfifo(u.path("lifeline"), 0o600))
	fd, err := syscall.Open(u.path("lifeline"), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	require.NoError(u.t, err)
	u.t.Cleanup(func() { _ = syscall.Close(fd) })
	return func() bool {
		_, err := syscall.Read(fd, make([]byte, 1))
		return errors.Is(err, syscall.EAGAIN)
	}
}

// enterAfter takes the lock as soon as it can, and checks that the last holder's processes were gone by then.
func (u *user) enterAfter(alive func() bool) {
	u.t.Helper()
	ctx, cancel := context.WithTimeout(u.t.Context(), patience)
	defer cancel()
	require.NoError(u.t, u.client().Mutex("x").Do(ctx, func(context.Context) error {
		assert.False(u.t, alive(), "two holders at once")
		return nil
	}))
}

func TestGroupIsGoneBeforeARivalEntersWhateverHitsTheWrapper(t *testing.T) {
	t.Parallel()
	type blow struct {
		wrapper, watchdog syscall.Signal
		status            int
	}
	blows := map[string]blow{
		"killed":          {wrapper: syscall.SIGKILL, status: -1},
		"stopped":         {wrapper: syscall.SIGSTOP, status: 75},
		"watchdog killed": {watchdog: syscall.SIGKILL, status: 71},
	}
	if runtime.GOOS == "linux" {
		blows["stopped, and watchdog killed"] = blow{syscall.SIGSTOP, syscall.SIGKILL, 75}
	}
	for name, blow := range blows {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, healthy)
			alive := u.lifeline()
			script := stubborn
			if blow.wrapper != 0 && blow.watchdog != 0 {
				script = stubbornAndWatched
			}
			holder := u.start("run", "--ttl", "4", "x", "-c", script)
			watchdog := u.awaitReady()
			require.True(t, alive())
			require.NoError(t, syscall.Kill(-holder.cmd.Process.Pid, blow.wrapper))
			require.NoError(t, syscall.Kill(watchdog, blow.watchdog))
			u.enterAfter(alive)
			_ = holder.cmd.Process.Signal(syscall.SIGCONT)
			assert.Equal(t, blow.status, holder.wait().status)
		})
	}
}

func TestGroupIsGoneBeforeARivalEntersWhenTheHolderIsCutOff(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 3, servers.WithUser("holder", "secret", "~*", "&*", "+@all")))
	alive := u.lifeline()
	holder := u.with("REDLOCK_USER=holder", "REDLOCK_PASSWORD=secret").start("run", "--ttl", "4", "x", "-c", stubborn)
	u.awaitReady()
	u.onEach(u.fleet, "ACL", "DELUSER", "holder")
	require.True(t, alive())
	u.enterAfter(alive)
	assert.Equal(t, 75, holder.wait().status)
}

func TestLossIsReportedEvenIfTheCommandThenSucceeds(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	alive := u.lifeline()
	holder := u.start("run", "--ttl", "4", "--label", "nightly", "x", "-c",
		`exec 9>lifeline 2>/dev/null; trap 'echo cleaned; exit 0' TERM; `+untilTold)
	u.awaitReady()
	assert.Regexp(t, `^Broke "x", held by .+ pid \d+ \(nightly\) for .*\.\nThe lock frees in `, u.succeed("break", "x"))
	u.enterAfter(alive)
	result := holder.wait()
	assert.Equal(t, 75, result.status)
	assert.Equal(t, "cleaned\n", result.stdout)
	assert.Contains(t, result.stderr, "lost")
}

func TestCommandMayCleanUpWhenTheWrapperIsKilled(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	holder := u.start("run", "--ttl", "1m", "x", "-c", `exec 2>/dev/null; trap 'echo cleaned; exit' TERM; `+untilTold)
	u.awaitReady()
	holder.signal(syscall.SIGKILL)
	assert.Equal(t, "cleaned\n", holder.wait().stdout)
}

func TestProcessesLeftBehindEndBeforeTheRelease(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	alive := u.lifeline()
	holder := u.start("run", "--kill-after", "0.3", "x", "-c", strings.TrimSuffix(stubborn, "wait")+"exit 5")
	u.awaitReady()
	u.enterAfter(alive)
	assert.Equal(t, outcome{status: 5}, holder.wait())
}

// counting notes each signal, and whether the lock is still held after the first.
const counting = `exec 2>/dev/null; trap 'echo signal >>log' HUP INT QUIT TERM USR1; echo $$ >ready
until [ -s log ]; do sleep 0.02; done; sleep 0.3; redlock run -n x -- true || echo held >>log; exit 3`

func TestSignalReachesTheCommandOnceAndItEndsBeforeTheRelease(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1} {
		for target, sign := range map[string]int{"process": 1, "group": -1} {
			t.Run(sig.String()+" to the "+target, func(t *testing.T) {
				t.Parallel()
				u := newUser(t, healthy)
				holder := u.start("run", "x", "-c", counting)
				u.awaitReady()
				require.NoError(t, syscall.Kill(sign*holder.cmd.Process.Pid, sig))
				assert.Equal(t, outcome{status: 3}, holder.wait())
				assert.Equal(t, "signal\nheld\n", u.read("log"))
				u.succeed("run", "-n", "x", "--", "true")
			})
		}
	}
}

// lockKeys lists the keys that are about one name, on all nodes.
func (u *user) lockKeys(name string) (keys []string) {
	for _, server := range u.fleet {
		found, err := redis.Strings(server.Do("KEYS", u.prefix+"*"+name+"*"))
		require.NoError(u.t, err)
		keys = append(keys, found...)
	}
	return keys
}

// occupy sets a lock's key as another Redlock client would, for good.
func (u *user) occupy(name string) { u.onEach(u.fleet, "SET", u.prefix+name, "foreign") }

func TestSignalWhileWaitingLeavesNothingOnTheNodes(t *testing.T) {
	t.Parallel()
	for sig, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		u := newUser(t, healthy)
		u.occupy("wanted")
		before := u.lockKeys("wanted")
		waiter := u.start("run", "wanted", "--", "touch", "ran")
		u.awaitWaiter("wanted")
		waiter.signal(sig)
		assert.Equal(t, outcome{status: status}, waiter.wait())
		assert.Equal(t, before, u.lockKeys("wanted"))
		assert.NoFileExists(t, u.path("ran"))
	}
}

// On a busy machine, this catches the watchdog before it has said which group it started.
func TestGroupIsGoneBeforeTheReleaseIfTheWatchdogDiesAsItStartsTheCommand(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux lets the wrapper find the watchdog's orphans")
	}
	t.Parallel()
	for range 10 {
		u := newUser(t, healthy)
		alive := u.lifeline()
		assert.Equal(t, 71, u.run("run", "x", "-c", `exec 9>lifeline >/dev/null 2>&1; sleep 100 & kill -9 $PPID; wait`).status)
		require.False(t, alive(), "the lock was released under a process of the command")
	}
}
