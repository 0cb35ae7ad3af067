//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/integration/servers"
)

func TestALockLostToAWrongPasswordNamesTheCause(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 1, servers.WithUser("app", "old", "~*", "&*", "+@all")))
	holder := u.with("REDLOCK_USER=app", "REDLOCK_PASSWORD=old").start("run", "--ttl", "4", "x", "-c", untilTold)
	u.awaitReady()
	u.onEach(u.fleet, "ACL", "SETUSER", "app", "resetpass", ">new")
	u.onEach(u.fleet, "CLIENT", "KILL", "USER", "app")
	result := holder.wait()
	assert.Equal(t, 75, result.status)
	assert.Regexp(t, `ended the command: .*WRONGPASS.*REDLOCK_PASSWORD`, result.stderr)
}

func TestAStallBeforeTheTokenIsWaitedOutUnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	for flag, status := range map[string]int{"-x": 0, "-w1m": 0, "--ttl=2": 0, "-n": 69, "-w1": 69} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, healthy[:1])
			link := proxy.New(t, u.fleet[0].Addr())
			stalled := link.When(u.prefix+"~redlock:fence", proxy.HoldRequests)
			runner := u.with("REDLOCK_NODES="+link.Addr()).start("run", flag, "x", "-c", "printf $REDLOCK_FENCE")
			select {
			case <-stalled:
			case <-runner.exited:
				require.FailNow(t, "no stall", "%+v", runner.wait())
			}
			if status == 0 {
				time.Sleep(2500 * time.Millisecond)
				link.Heal()
			}
			result := runner.wait()
			assert.Equal(t, status, result.status, result.stderr)
			assert.Equal(t, status == 0, result.stdout != "")
		})
	}
}

func TestAStallBeforeTheDoneMarkIsReadIsWaitedOut(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy[:1])
	link := proxy.New(t, u.fleet[0].Addr())
	link.When(u.prefix+"x~redlock:done", proxy.HoldRequests)
	runner := u.with("REDLOCK_NODES="+link.Addr()).start("run", "--once-per", "366d", "x", "--", "echo", "ran")
	u.await("a notice", func() bool { return strings.Contains(runner.stderr.String(), "waiting: ") })
	link.Heal()
	result := runner.wait()
	assert.Zero(t, result.status, result.stderr)
	assert.Equal(t, "ran\n", result.stdout)
}

func TestASignalEndsTheTriesAtRecordingASuccess(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 1))
	runner := u.start("run", "--guard-time", "4", "--once-per", "366d", "x", "-c", "trap 'exit 0' TERM; "+untilTold)
	u.awaitReady()
	// A mark cannot replace a key of another type, and renewals go on.
	u.onEach(u.fleet, "RPUSH", u.prefix+"x~redlock:done", "foreign")
	runner.signal(syscall.SIGTERM)
	result := runner.wait()
	assert.Equal(t, 69, result.status)
	assert.Contains(t, result.stderr, "may run again")
}

func TestASecondDoctorAgreesWithOneThatHasWaited(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 3))
	u.succeed("run", "--guard-time", "2", "x", "--", "true")
	for _, server := range u.fleet {
		require.NoError(t, server.Restart())
		result := u.script("redlock doctor --guard-time 2 --wait >/dev/null && redlock doctor --guard-time 2 --json")
		assert.Equal(t, 3, decode[healthDocument](t, result.stdout).Voting, result.stdout)
	}
}

func TestDoctorNamesWhatKeepsANodeFromLocking(t *testing.T) {
	t.Parallel()
	send := func(command string, args ...any) func(*user) {
		return func(u *user) { u.onEach(u.fleet, command, args...) }
	}
	for name, c := range map[string]struct {
		spoil func(*user)
		cause string
	}{
		"OOM":        {send("CONFIG", "SET", "maxmemory", 1), "OOM"},
		"MISCONF":    {failToSave, "MISCONF"},
		"NOREPLICAS": {send("CONFIG", "SET", "min-replicas-to-write", 1), "NOREPLICAS"},
		"no SET":     {send("ACL", "SETUSER", "default", "-set"), `(?i)ACL.*\bset\b|\bset\b.*ACL`},
		"no TIME":    {send("ACL", "SETUSER", "default", "-time"), `(?i)ACL.*\btime\b|\btime\b.*ACL`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, servers.NewFleet(t, 1))
			u.succeed("run", "x", "--", "true")
			c.spoil(u)
			result := u.run("doctor")
			assert.Equal(t, 69, result.status, result.stdout)
			assert.Regexp(t, c.cause, result.stdout)
		})
	}
}

// failToSave puts a directory where the first node's snapshot should go.
func failToSave(u *user) {
	node := u.fleet[0]
	config, err := redis.StringMap(node.Do("CONFIG", "GET", "dir"))
	require.NoError(u.t, err)
	require.NoError(u.t, os.Mkdir(filepath.Join(config["dir"], "dump.rdb"), 0o700))
	u.onEach(u.fleet, "CONFIG", "SET", "save", "3600 1")
	u.onEach(u.fleet, "BGSAVE")
	u.await("a failed save", func() bool {
		_, err := node.Do("SET", "probe", "")
		return err != nil && strings.Contains(err.Error(), "MISCONF")
	})
}
