//go:build unix

package cli_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
)

func TestOncePerSkipsOnlyAfterASuccess(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	attempt := func(script string) outcome { return u.run("run", "--once-per", "366d", "x", "-c", script) }
	assert.Equal(t, outcome{status: 3, stdout: "first\n"}, attempt("echo first; exit 3"))
	assert.Equal(t, outcome{stdout: "second\n"}, attempt("echo second"))
	assert.Equal(t, outcome{}, attempt("echo third; exit 3"))
}

func TestAtMostOnceDoesNotRepeatAFailure(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	args := []string{"run", "--once-per", "366d", "--at-most-once", "x", "-c", "echo ran; exit 3"}
	assert.Equal(t, outcome{status: 3, stdout: "ran\n"}, u.run(args...))
	assert.Equal(t, outcome{}, u.run(args...))
}

func TestADayEndsAtMidnightInItsTimeZone(t *testing.T) {
	t.Parallel()
	// Of two zones, the one whose midnight came later is in the later period.
	// Noon in the first and three in the morning in the second keep both far from a new day.
	zoneWhereItIs := func(hour int) string {
		east := (hour-time.Now().UTC().Hour()+36)%24 - 12
		return fmt.Sprintf("Etc/GMT%+d", -east)
	}
	u, early, late := newUser(t, healthy), zoneWhereItIs(12), zoneWhereItIs(3)
	daily := func(u *user, zone string) string {
		return u.succeed("run", "--once-per", "1d", "--time-zone", zone, "x", "--", "echo", "ran")
	}
	assert.Equal(t, "ran\n", daily(u, early))
	assert.Empty(t, daily(u.with("TZ="+early), "Local"))
	assert.Equal(t, "ran\n", daily(u.with("TZ="+late), "Local"))
	assert.Empty(t, daily(u, late))
}

func TestATickRunsOnceHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	u, first := newUser(t, healthy), time.Now().Add(-48*time.Hour)
	run := func(flags ...string) string {
		return u.succeed(append([]string{"run", "x", "-c", "echo ran", "--tick"}, flags...)...)
	}
	assert.Equal(t, "ran\n", run(strconv.FormatInt(first.Unix(), 10)))
	assert.Empty(t, run(first.Format(time.RFC3339)))
	assert.Empty(t, run(first.UTC().Add(3*time.Hour).Format(time.DateTime), "--time-zone", "Etc/GMT-3"))
	assert.Equal(t, "ran\n", run(first.Add(time.Minute).Format(time.RFC3339)))
}

func TestATickFarFromTheNodesClockIsRefusedAndSpoilsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	run := func(fromNow time.Duration) outcome {
		return u.run("run", "--once-per", "1h", "--tick", time.Now().Add(fromNow).Format(time.RFC3339), "x", "--", "echo", "ran")
	}
	for fromNow, cause := range map[time.Duration]string{24 * time.Hour: "still to come", -3 * time.Hour: "longer --once-per"} {
		result := run(fromNow)
		assert.Equal(t, 78, result.status, "%+v", result)
		assert.Regexp(t, cause+".*The command did not run", result.stderr)
		assert.Empty(t, result.stdout)
	}
	assert.Equal(t, outcome{stdout: "ran\n"}, run(0))
}

func TestAJobRunsOnceAcrossARollingRestart(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 3))
	// A day could end during the test.
	job := []string{"run", "--guard-time", "2", "--once-per", "366d", "report", "--", "echo", "ran"}
	require.Equal(t, "ran\n", u.succeed(job...))
	for _, server := range u.fleet {
		require.NoError(t, server.Restart())
		u.succeed("doctor", "--guard-time", "2", "--wait")
	}
	assert.Empty(t, u.succeed(job...))
}

func TestAMinimumHoldOutlastsTheProcessAndThenEnds(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	u.succeed("run", "--min-hold", "1h", "long", "--", "true")
	assert.Equal(t, 1, u.run("run", "-n", "long", "--", "true").status)

	began := time.Now()
	u.succeed("run", "--min-hold", "2", "--ttl", "1h", "short", "--", "true")
	u.succeed("run", "short", "--", "true")
	assert.Greater(t, time.Since(began), 2*time.Second)
}

func TestAMaximumHoldEndsTheCommandAndSaysSo(t *testing.T) {
	t.Parallel()
	for name, ttl := range map[string]string{"within the first lease": "10", "after renewals": "3"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, healthy)
			alive := u.lifeline()
			holder := u.start("run", "--ttl", ttl, "--max-hold", "4", "x", "-c", notesTerm)
			u.awaitReady()
			u.enterAfter(alive)
			result := holder.wait()
			assert.Equal(t, 75, result.status)
			assert.Contains(t, result.stderr, "--max-hold, which is 4s")
			assert.FileExists(t, u.path("warned"))
		})
	}
}
