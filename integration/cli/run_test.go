//go:build unix

package cli_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
)

// untilTold is a script that holds its lock until the file "done" exists.
const untilTold = `echo $$ >ready; until [ -e done ]; do sleep 0.02; done`

func TestExitStatus(t *testing.T) {
	u := newUser(t, healthy)
	u.hold("busy")
	u.write("plain", "true\n")
	for _, c := range []struct {
		args   string
		status int
		stderr string
	}{
		{"x -- true", 0, ""},
		{"-w 0.000001 x -- true", 0, ""},
		{"x -c 'exit 42'", 42, ""},
		{"x -c 'kill -TERM $$'", 143, ""},
		{"x -c 'kill -KILL $$'", 137, ""},
		{"-n busy -- true", 1, ""},
		{"-w 0 busy -- true", 1, ""},
		{"-w .2 busy -- true", 1, ""},
		{"--timeout 200ms -E 9 busy -- true", 9, ""},
		{"--nb --conflict-exit-code 0 busy -- false", 0, ""},
		{"-n -s busy -- true", 1, ""},
		{"-n x busy -- true", 1, ""},
		{"-n --verbose busy -- true", 1, "the lock is busy"},
		{"--verbose x -- true", 0, "getting the lock took"},
		{"x -- ./plain", 126, "permission denied"},
		{"x -- no-such-program", 127, "not found"},
		{"x -- ./absent", 127, "no such file"},
		{"-- true", 64, "name the lock"},
		{"x true", 0, ""},
		{"x", 64, "give a command"},
		{"x no-such-program -l", 127, "not found"},
		{"x sh -c 'exit 42'", 42, ""},
		{"-n busy true", 1, ""},
		{"busy -n -E 9 true", 9, ""},
		{"x test -n ''", 1, ""},
		{"x test -h plain", 1, ""},
		{"--label false false false", 1, ""},
		{"x rm -f -- absent", 0, ""},
		{"-n x true busy -- true", 1, ""},
		{"-n x busy -c true", 1, ""},
		{"x y --typo -- true", 64, "unknown flag"},
		{"-c true x sh", 64, "put -- between"},
		{"x sh -c true --", 0, ""},
		{"x -c true -- true", 64, "not both"},
		{"'' -- true", 64, "name"},
		{"-s a b -- true", 64, "take one name"},
		{"--permits 2 a b -- true", 64, "take one name"},
		{"--permits 0 x -- true", 64, "at least 1"},
		{"-s --permits 2 x -- true", 64, "not both"},
		{"-s --once-per 1h x -- true", 64, "exclusive"},
		{"--tick 1806287400 a b -- true", 64, "exclusive lock on one name"},
		{"--once-per 0 --tick 1806287400 x -- true", 64, "longer than 0"},
		{"--tick '' x -- true", 64, "neither RFC 3339"},
		{"--tick '2027-03-29 02:30' x -- true", 64, "no offset"},
		{"--time-zone UTC x -- true", 64, "needs --once-per"},
		{"--once-per 1d --time-zone Helsinki x -- true", 64, "no zone"},
		{"--once-per 1d --time-zone '' x -- true", 64, "no zone"},
		{"--at-most-once x -- true", 64, "needs --once-per"},
		{"--weight 2 x -- true", 64, "needs --permits"},
		{"--permits 2 --weight 3 x -- true", 64, "from 1 to --permits"},
		{"--permits 2 --weight 0 x -- true", 64, "from 1 to --permits"},
		{"--permits 5000 --weight 1001 x -- true", 64, "weight"},
		{"--max-hold 0 x -- true", 64, "at least 500ms"},
		{"--min-hold 3 --max-hold 2 x -- true", 64, "at most --max-hold"},
		{"--max-hold 4 --kill-after 3 x -- true", 64, "half of --max-hold"},
		{"--max-hold 1h x -- true", 0, ""},
		{"--ttl 1ms x -- true", 64, "at least 500ms"},
		{"--kill-after 6 x -- true", 64, "half of --ttl"},
		{"--kill-after 3 --ttl 4 x -- true", 64, "half of --ttl, which is 4s; lower"},
		{"--kill-after 6 --ttl 1m x -- true", 64, "--guard-time, which is 10s"},
		{"--kill-after 1.5 --guard-time 0 x -- true", 64, "--guard-time, which is 2s"},
		{"--kill-after 6 --ttl 1m --guard-time 12 x -- true", 0, ""},
		{"--kill-after 6 --ttl 1m --unsafe-no-guard x -- true", 0, ""},
		{"--ttl 1h x -- sleep 0.2", 0, ""},
		{"-w soon x -- true", 64, "give seconds"},
		{"-w 200000d x -- true", 64, "give seconds"},
		{"--once-per 367d x -- true", 64, "366 days"},
		{"-w -1 x -- true", 64, "give seconds"},
		{"-E 256 x -- true", 64, "from 0 to 255"},
		{"--frobnicate x -- true", 64, "unknown flag"},
		{"--nodes '' x -- true", 64, "REDLOCK_NODES"},
	} {
		result := u.script("redlock run " + c.args)
		assert.Equal(t, c.status, result.status, "%s: %+v", c.args, result)
		assert.Empty(t, result.stdout, c.args)
		if c.stderr == "" {
			assert.Empty(t, result.stderr, c.args)
		} else {
			assert.Contains(t, result.stderr, c.stderr, c.args)
		}
	}
	assert.Equal(t, "No locks are held.\n", u.succeed("status", "--starts-with", "x"))
}

func TestWithoutAQuorumNothingRuns(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 3))
	require.NoError(t, u.fleet[1:].Each((*servers.Server).Kill))
	for _, args := range []string{"run -n -E 9 x -- touch ran", "run -w 0.3 x -- touch ran", "run -w 2 x -- touch ran", "status", "status x", "break x", "bench", "demo"} {
		result := u.script("redlock " + args)
		assert.Equal(t, 69, result.status, "%s: %+v", args, result)
		assert.Contains(t, result.stderr, u.fleet[1].Addr(), args)
	}
	assert.NoFileExists(t, u.path("ran"))
}

func TestRunWaitsOutAnOutage(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 3))
	u.succeed("run", "x", "--", "true")
	require.NoError(t, u.fleet[1:].Each((*servers.Server).Pause))
	waiter := u.start("run", "x", "--", "touch", "ran")
	u.await("a notice", func() bool { return strings.Contains(waiter.stderr.String(), "waiting: ") })
	assert.NoFileExists(t, u.path("ran"))
	require.NoError(t, u.fleet[1:].Each((*servers.Server).Resume))
	assert.Zero(t, waiter.wait().status)
	assert.FileExists(t, u.path("ran"))
}

func TestRunWorksWithAMinorityFrozen(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 3))
	u.succeed("run", "x", "--", "true")
	require.NoError(t, u.fleet[0].Pause())
	assert.Equal(t, outcome{stdout: "ran\n"}, u.run("run", "-n", "x", "--", "echo", "ran"))
}

func TestArgumentsReachTheCommandUntouched(t *testing.T) {
	t.Parallel()
	args := []string{"a b", "", "$HOME", "*", "-n", "--", "--help", "\xff\n"}
	output := newUser(t, healthy).succeed(append([]string{"run", "x", "--", "printf", "[%s]"}, args...)...)
	assert.Equal(t, "["+strings.Join(args, "][")+"]", output)
}

func TestCommandInheritsWhatItWouldWithoutTheWrapper(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	assert.Equal(t, outcome{stdout: "IN\n"}, u.script(`echo in | redlock run x -- tr a-z A-Z | cat`))
	assert.Equal(t, outcome{stdout: "y\n"}, u.script(`redlock run x -- yes | head -1`))
	assert.Equal(t, outcome{stdout: "three\n"}, u.script(`redlock run x -c 'echo three >&3' 3>&1`))
	assert.Equal(t, outcome{stdout: "alive\n"}, u.script(`nohup redlock run x -c 'kill -HUP $$; echo alive'`))
	assert.Equal(t, outcome{stdout: "-c script\n"}, u.with("SHELL=echo").run("run", "x", "-c", "script"))
}

func TestOnlyExclusiveHoldersGetARisingFence(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy).with("REDLOCK_FENCE=1")
	last := int64(1)
	for _, args := range []string{"x", "-s -x x", "x y", "-e x"} {
		fence, err := strconv.ParseInt(u.script("redlock run "+args+` -c 'printf $REDLOCK_FENCE'`).stdout, 10, 64)
		require.NoError(t, err, args)
		assert.Greater(t, fence, last, args)
		last = fence
	}
	for _, args := range []string{"-s x", "-x -s x", "--permits 2 x"} {
		assert.Equal(t, outcome{stdout: "none\n"}, u.script("redlock run "+args+` -c 'echo ${REDLOCK_FENCE-none}'`), args)
	}
}

func TestConcurrentRunsTakeTurns(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	u.write("count", "0")
	result := u.script(`for i in 1 2 3 4 5 6 7 8; do redlock run x -c 'n=$(cat count); sleep 0.02; echo $((n+1)) >count' & done; wait`)
	assert.Equal(t, outcome{}, result)
	assert.Equal(t, "8\n", u.read("count"))
}

func TestSharedLocksAndPermitsAdmitWhomTheyShould(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	for nested, status := range map[string]int{
		"-s r -- redlock run -n -s r": 0,
		"-s r -- redlock run -n r":    1,
		"--permits 5 --weight 3 w -- redlock run -n --permits 5 --weight 2 w": 0,
		"--permits 5 --weight 3 w -- redlock run -n --permits 5 --weight 3 w": 1,
		"a b -- redlock run -n b":                                                    1,
		"--permits 2 p -- redlock run -n --permits 2 p":                              0,
		"--permits 2 p -- redlock run --permits 2 p -- redlock run -n --permits 2 p": 1,
	} {
		assert.Equal(t, outcome{status: status}, u.script("redlock run "+nested+" -- true"), nested)
	}
}

func TestLockIsRenewedBeyondItsTTL(t *testing.T) {
	t.Parallel()
	result := newUser(t, healthy).run("run", "--ttl", "3", "x", "-c", "sleep 4; redlock run -n -E 7 x -- true")
	assert.Equal(t, outcome{status: 7}, result)
}
