//go:build unix

package cli_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

func TestHelpGivesTheLibrarysGuardTimes(t *testing.T) {
	t.Parallel()
	want := fmt.Sprintf(`--guard-time TIME .* at least %v \(default %v\)\n`, redlock.MinGuardTime, redlock.DefaultGuardTime)
	assert.Regexp(t, want, newUser(t, nil).succeed("--help"))
}

func TestTheFirstRunLongAfterAFailOverWaitsOutTheGuard(t *testing.T) {
	t.Parallel()
	const guard = 3 * time.Second
	for _, impatience := range []string{"-n", "-w0.2"} {
		t.Run(impatience, func(t *testing.T) {
			t.Parallel()
			// The node's address stays, and its data becomes that of a promoted replica.
			master := servers.New(t, servers.WithHostNetwork())
			u := newUser(t, servers.Fleet{master})
			replica := servers.New(t, servers.ReplicaOf(master))
			args := []string{"run", impatience, "--guard-time", guard.String(), "x", "--", "echo", "ran"}
			u.succeed(args...)
			u.failOver(master)
			u.failOver(replica)
			time.Sleep(guard + time.Second) // No client sees the change, so this time does not count.

			began := time.Now()
			result := u.run(args...)
			assert.Zero(t, result.status, result.stderr)
			assert.Equal(t, "ran\n", result.stdout)
			assert.Greater(t, time.Since(began), guard-guard/10)
			assert.LessOrEqual(t, strings.Count(result.stderr, "waiting: "), 1)
		})
	}
}

// failOver has a master change places with its replica.
func (u *user) failOver(master *servers.Server) {
	u.await("a fail-over to start", func() bool {
		_, err := master.Do("FAILOVER")
		return err == nil
	})
	u.await("the fail-over to end", func() bool {
		replication, _ := master.Info("replication")
		return replication["role"] == "slave" && replication["master_failover_state"] == "no-failover"
	})
}

// guardedUser has three nodes, two of which have just lost their data.
func guardedUser(t *testing.T) *user {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 3))
	u.succeed("run", "x", "--", "true")
	require.NoError(t, u.fleet[1:].Each((*servers.Server).Restart))
	return u
}

func (u *user) startWaitingOutAGuard() *process {
	waiter := u.start("run", "-n", "--guard-time", "1h", "x", "--", "touch", "ran")
	u.await("a notice", func() bool { return strings.Contains(waiter.stderr.String(), "waiting: ") })
	return waiter
}

func TestAnOutageEndsTheWaitForAGuard(t *testing.T) {
	u := guardedUser(t)
	waiter := u.startWaitingOutAGuard()
	require.NoError(t, u.fleet[1:].Each((*servers.Server).Kill))
	assert.Equal(t, 69, waiter.wait().status)
	assert.NoFileExists(t, u.path("ran"))
}

func TestABusyLockEndsTheWaitForAGuard(t *testing.T) {
	u := guardedUser(t)
	waiter := u.startWaitingOutAGuard()
	u.occupy("x")
	assert.Equal(t, 1, waiter.wait().status)
	assert.NoFileExists(t, u.path("ran"))
}

func TestOnlyTheUnsafeFlagOrItsVariableSkipsTheGuard(t *testing.T) {
	u := guardedUser(t)
	unguarded := u.with("REDLOCK_UNSAFE_NO_GUARD=1")
	assert.Equal(t, outcome{}, u.run("run", "-n", "--guard-time", "1h", "--unsafe-no-guard", "x", "--", "true"))
	assert.Equal(t, outcome{}, unguarded.run("run", "-n", "--guard-time", "1h", "x", "--", "true"))
	assert.Equal(t, 69, unguarded.run("doctor", "--guard-time", "1h", "--unsafe-no-guard=false").status)
	assert.Equal(t, 69, u.with("REDLOCK_UNSAFE_NO_GUARD=0").run("doctor", "--guard-time", "1h").status)

	mistyped := u.with("REDLOCK_UNSAFE_NO_GUARD=no").run("doctor")
	assert.Equal(t, 64, mistyped.status)
	assert.Contains(t, mistyped.stderr, "REDLOCK_UNSAFE_NO_GUARD")
}

func TestARunThatStartsJustAfterEveryNodeRestartsDoesNotJoinTheHolder(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			t.Parallel()
			u := newUser(t, servers.NewFleet(t, size))
			alive := u.lifeline()
			holder := u.start("run", "--guard-time", "4", "x", "-c", stubborn)
			u.awaitReady()
			holder.signal(syscall.SIGSTOP) // The rival must reach the nodes first.
			require.NoError(t, u.fleet.Each((*servers.Server).Kill))
			require.NoError(t, u.fleet.Each((*servers.Server).Start))
			rival := u.start("run", "-n", "--guard-time", "4", "x", "-c", "touch ran; "+untilTold)
			u.await("the rival's first write", func() bool { return len(u.lockKeys("")) > 0 })
			time.Sleep(200 * time.Millisecond) // This is enough to lock, and well short of a first use.
			holder.signal(syscall.SIGCONT)

			// Either the holder keeps its lock, or its command is gone before the rival's starts.
			u.await("the rival to run or give up", func() bool { return u.exists("ran") || rival.done() })
			if u.exists("ran") {
				assert.False(t, alive(), "two holders at once")
				assert.Equal(t, 75, holder.wait().status)
			} else {
				assert.Equal(t, 1, rival.wait().status)
			}
		})
	}
}

func TestACommandWithALongTTLIsGoneOnceItsLockIsUnconfirmedForTheGuardTime(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 1))
	alive, link := u.lifeline(), proxy.New(t, u.fleet[0].Addr())
	holder := u.with("REDLOCK_NODES="+link.Addr()).start("run", "--ttl", "1h", "--guard-time", "4", "x", "-c", notesTerm)
	u.awaitReady()
	time.Sleep(5 * time.Second)
	require.True(t, alive())
	require.NoFileExists(t, u.path("warned"), "TERM came while the lock was being renewed")

	link.Apply(proxy.DropRequests)
	assert.Equal(t, 75, holder.wait().status)
	assert.FileExists(t, u.path("warned"))
	assert.False(t, alive())
}
