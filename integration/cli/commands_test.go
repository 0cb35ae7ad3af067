//go:build unix

package cli_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

func decode[T any](t *testing.T, text string) (document T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &document), text)
	return document
}

type lockDocument struct {
	Name, Mode string
	Waiters    int
	Holders    []struct {
		Label       string
		PID, Weight int
		Foreign     bool
		Remaining   *float64 `json:"remaining_ms"`
	}
}

type healthDocument struct {
	Quorum, Voting, Spare int
	Nodes                 []struct {
		Address, Reason  string
		Votes, Restoring bool
		MayEvict         bool `json:"may_evict"`
	}
	GuardTime       float64   `json:"guard_time_ms"`
	OtherGuardTimes []float64 `json:"other_guard_times_ms"`
	OtherLists      []struct {
		ID     string
		Size   int
		Shared []string
	} `json:"other_lists"`
}

func TestStatusShowsHoldersAndWaiters(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	u.hold("jobs/a", redlock.WithLabel("nightly"))
	u.occupy("other")
	u.start("run", "jobs/a", "--", "true")
	u.awaitWaiter("jobs/a")

	locks := decode[[]lockDocument](t, u.succeed("status", "--json", "jobs/a", "idle", "other"))
	require.Len(t, locks, 3)
	assert.Equal(t, 1, locks[0].Waiters)
	assert.Equal(t, os.Getpid(), locks[0].Holders[0].PID)
	assert.Positive(t, *locks[0].Holders[0].Remaining)
	assert.Equal(t, "free", locks[1].Mode)
	assert.True(t, locks[2].Holders[0].Foreign)
	assert.Nil(t, locks[2].Holders[0].Remaining)

	assert.Len(t, decode[[]lockDocument](t, u.succeed("status", "--json")), 1, "a listing leaves out foreign keys")
	assert.Regexp(t, `^NAME .*\njobs/a +exclusive +1 .* pid \d+ .* nightly\n$`, u.succeed("status", "--starts-with", "jobs/"))
	assert.Equal(t, "[]\n", u.succeed("status", "--json", "--starts-with", "none"))
}

func TestStatusCountsPermitsByWeight(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	const underThree = "redlock run --permits 5 --weight 3 p -- "
	text := u.script(underThree + "redlock run --permits 5 p -- redlock status p").stdout
	assert.Regexp(t, `permit 4/5 .* pid \d+ \(3 permits\)`, text)
	locks := decode[[]lockDocument](t, u.script(underThree+"redlock status --json p").stdout)
	require.Len(t, locks[0].Holders, 1)
	assert.Equal(t, 3, locks[0].Holders[0].Weight)
}

func TestTextFromTheNodesCannotControlTheTerminal(t *testing.T) {
	t.Parallel()
	const name, label = "a\x1b[2J\nb", "\u009b31m\a"
	u := newUser(t, healthy)
	u.hold(name, redlock.WithLabel(label))
	assert.Equal(t, label, decode[[]lockDocument](t, u.succeed("status", "--json"))[0].Holders[0].Label)
	for _, args := range [][]string{{"status"}, {"status", "--json"}, {"break", name}} {
		output := u.succeed(args...)
		assert.Contains(t, output, `[2J\nb`)
		assert.Contains(t, output, `\u009b31m`)
		assert.False(t, strings.ContainsAny(output, "\x1b\u009b\a"), output)
	}
}

func TestOnlyTheUnsafeBreakFreesALockAtOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	assert.Equal(t, "Nobody holds \"x\".\n", u.succeed("break", "x"))
	u.hold("x", redlock.WithTTL(time.Hour))
	u.succeed("break", "x")
	assert.Contains(t, u.succeed("status", "x"), "(broken)")
	assert.Equal(t, 1, u.run("run", "-n", "x", "--", "true").status)
	assert.Contains(t, u.succeed("break", "--unsafe-delete-now", "x"), "free now")
	u.succeed("run", "-n", "x", "--", "true")
}

func TestOnlyTheUnsafeBreakTouchesAForeignKey(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	u.occupy("theirs")
	result := u.run("break", "theirs")
	assert.Equal(t, 1, result.status)
	assert.Contains(t, result.stderr, "--unsafe-delete-now")
	assert.Len(t, u.lockKeys("theirs"), len(u.fleet))
	assert.Contains(t, u.succeed("break", "--unsafe-delete-now", "theirs"), "a foreign client")
	u.succeed("run", "-n", "theirs", "--", "true")
}

func TestDoctorCountsTheNodesThatMayStillFail(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 3))
	assert.Contains(t, u.succeed("doctor"), "1 more may fail")

	require.NoError(t, u.fleet[0].Kill())
	assert.Contains(t, u.succeed("doctor"), "No more may fail")
	assert.Equal(t, 1, u.run("doctor", "--wait", "--timeout", "0.1").status)

	require.NoError(t, u.fleet[1].Kill())
	result := u.run("doctor", "--json")
	assert.Equal(t, 69, result.status)
	health := decode[healthDocument](t, result.stdout)
	assert.Equal(t, []int{2, 1, -1}, []int{health.Quorum, health.Voting, health.Spare})
	assert.Contains(t, health.Nodes[0].Reason, "refused")
	assert.True(t, health.Nodes[2].Votes)
}

func TestDoctorWaitsOutARestartedNodesGuardTime(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 3))
	u.succeed("run", "x", "--", "true")
	require.NoError(t, u.fleet[0].Kill())
	gate := u.start("doctor", "--wait", "--guard-time", "2s", "--json")
	u.await("a notice", func() bool { return strings.Contains(gate.stderr.String(), "waiting for "+u.fleet[0].Addr()) })
	require.NoError(t, u.fleet[0].Start())
	result := gate.wait()
	assert.Zero(t, result.status)
	assert.Equal(t, 3, decode[healthDocument](t, result.stdout).Voting)
	assert.Regexp(t, u.fleet[0].Addr()+` +in \d`, u.succeed("doctor", "--guard-time", "1h"))
}

func TestDoctorWaitsUntilARestartedNodeHasItsDoneMarks(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 3))
	u.succeed("run", "--guard-time", "2", "--once-per", "366d", "report", "--", "true")
	require.NoError(t, u.fleet[0].Restart())

	// The node will vote, but cannot get its marks while the others refuse to list them.
	u.onEach(u.fleet[1:], "ACL", "SETUSER", "default", "-scan")
	var result outcome
	u.await("the node's vote", func() bool {
		result = u.run("doctor", "--guard-time", "2", "--wait", "--timeout", "3", "--json")
		return decode[healthDocument](t, result.stdout).Voting == 3
	})
	assert.Equal(t, 1, result.status)
	assert.Contains(t, result.stderr, "waiting for "+u.fleet[0].Addr()+": done marks")
	assert.True(t, decode[healthDocument](t, result.stdout).Nodes[0].Restoring)
	assert.Contains(t, u.succeed("doctor", "--guard-time", "2"), u.fleet[0].Addr()+": done marks")

	u.onEach(u.fleet[1:], "ACL", "SETUSER", "default", "+scan")
	u.succeed("doctor", "--guard-time", "2", "--wait")
	assert.Len(t, u.lockKeys("report~redlock:done"), 3)
}

func TestDoctorShowsOtherListsAndGuardTimes(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	u.hold("same settings")
	alone := u.succeed("doctor", "--json")
	assert.Contains(t, alone, `"other_lists": []`)
	assert.Contains(t, alone, `"other_guard_times_ms": []`)
	assert.InDelta(t, redlock.DefaultGuardTime.Milliseconds(), decode[healthDocument](t, alone).GuardTime, 0)
	assert.NotContains(t, u.succeed("doctor"), "Another")

	shared := healthy.Addrs()[:2]
	args := []string{"doctor", "--guard-time", "3", "--nodes", strings.Join(shared, ",")}
	text := u.run(args...).stdout
	assert.Regexp(t, `Another node list is in use: \w+ has 3 nodes, and shares `+strings.Join(shared, ", "), text)
	assert.Contains(t, text, "Another guard time is in use: 10s, and this command's --guard-time is 3s")

	health := decode[healthDocument](t, u.run(append(args, "--json")...).stdout)
	assert.Equal(t, []float64{10_000}, health.OtherGuardTimes)
	require.Len(t, health.OtherLists, 1)
	assert.NotEmpty(t, health.OtherLists[0].ID)
	assert.Equal(t, 3, health.OtherLists[0].Size)
	assert.Equal(t, shared, health.OtherLists[0].Shared)
}

func TestDoctorShowsWhichNodesMayEvict(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.Fleet{servers.New(t, evicting), servers.New(t)})
	assert.Regexp(t, `EVICTS .*\n\S+ +yes +master +\S+ +may .*\n\S+ +yes +master +\S+ +no `, u.succeed("doctor"))
	nodes := decode[healthDocument](t, u.succeed("doctor", "--json")).Nodes
	assert.True(t, nodes[0].MayEvict)
	assert.False(t, nodes[1].MayEvict)
}

func TestBenchMeasuresBothFanoutsAndLeavesNoLock(t *testing.T) {
	u := newUser(t, healthy)
	bench := decode[struct {
		Health  healthDocument
		Fanouts []struct {
			Cycles int
			Lock   struct {
				P50       float64 `json:"p50_ms"`
				Histogram []struct{ Count int }
			}
		}
	}](t, u.succeed("bench", "--json", "--duration", "100ms"))
	assert.Len(t, bench.Health.Nodes, 3)
	require.Len(t, bench.Fanouts, 2)
	for _, fanout := range bench.Fanouts {
		counted := 0
		for _, bucket := range fanout.Lock.Histogram {
			counted += bucket.Count
		}
		assert.Equal(t, fanout.Cycles, counted)
		assert.Positive(t, fanout.Lock.P50)
	}
	assert.Empty(t, u.lockKeys("redlock-bench"))
}

func TestDemoLosesNoUpdateUnderTheLock(t *testing.T) {
	const exact = `the counter reached 200 of 200, with 0 overlaps\n`
	u := newUser(t, healthy)
	assert.Regexp(t, `With a lock on your nodes:\n +`+exact, u.succeed("demo"))
	assert.Regexp(t, `stopped 2 of the 5 nodes\n +`+exact, u.with("REDLOCK_NODES=").succeed("demo"))
}

func TestHelpVersionAndCompletionNeedNoNodes(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	for _, command := range []string{"run", "status", "break", "doctor", "bench", "demo"} {
		assert.Contains(t, u.succeed(command, "--help"), "Examples:\n  redlock "+command)
	}
	assert.Regexp(t, `^redlock version \S+\n$`, u.succeed("--version"))
	assert.Contains(t, u.succeed("completion", "bash"), "__start_redlock")
	assert.Contains(t, u.succeed("__complete", "run", "--once"), "--once-per")
	typo := u.run("statsu")
	assert.Equal(t, 64, typo.status)
	assert.Contains(t, typo.stderr, "did you mean status?")
}
