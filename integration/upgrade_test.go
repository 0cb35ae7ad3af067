package integration_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// format1Commit is the last that stored format 1.
const format1Commit = "b0ef258"

// An oldCommand is the path of the redlock command of [format1Commit].
type oldCommand string

func buildOldCommand(t *testing.T) oldCommand {
	if err := exec.Command("git", "cat-file", "-e", format1Commit+"^{commit}").Run(); err != nil {
		t.Skipf("this clone lacks commit %s, from which the format 1 client is built (git fetch --unshallow): %v", format1Commit, err)
	}
	dir := t.TempDir()
	archive := filepath.Join(dir, "source.tar")
	for _, step := range [][]string{
		{"git", "-C", "..", "archive", "-o", archive, format1Commit},
		{"tar", "-xf", archive, "-C", dir},
		{"go", "-C", dir, "build", "-trimpath", "-buildvcs=false", "-o", "old-redlock", "./cmd/redlock"},
	} {
		output, err := exec.CommandContext(t.Context(), step[0], step[1:]...).CombinedOutput()
		require.NoError(t, err, "%s: %s", step, output)
	}
	return oldCommand(filepath.Join(dir, "old-redlock"))
}

// run is "redlock run". Its guard time outlasts the test, so any wait for a guard is a failure.
func (old oldCommand) run(ctx context.Context, s *site, args ...string) *exec.Cmd {
	site := []string{"run", "--nodes", strings.Join(s.nodes.URLs(), ","), "--prefix", s.prefix, "--guard-time", "1h"}
	return exec.CommandContext(ctx, string(old), append(site, args...)...)
}

func (old oldCommand) output(s *site, args ...string) string {
	s.t.Helper()
	output, err := old.run(patiently(s.t), s, args...).CombinedOutput()
	require.NoError(s.t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

// hold returns once the old command has the lock "job".
func (old oldCommand) hold(s *site, flags ...string) (release func()) {
	s.t.Helper()
	holder := old.run(patiently(s.t), s, append(flags, "job", "-c", "echo held; cat")...)
	input, err := holder.StdinPipe()
	require.NoError(s.t, err)
	output, err := holder.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, holder.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(s.t, err)
	return func() {
		require.NoError(s.t, input.Close())
		require.NoError(s.t, holder.Wait(), "the old holder lost its lock")
	}
}

func (old oldCommand) requireBusy(s *site, flags ...string) {
	s.t.Helper()
	const busy = 42
	rival := old.run(patiently(s.t), s, append(flags, "-n", "-E", strconv.Itoa(busy), "job", "--", "true")...)
	output, _ := rival.CombinedOutput()
	require.Equal(s.t, busy, rival.ProcessState.ExitCode(), "%s", output)
}

func TestFormat1ClientsWorkBesideFormat2(t *testing.T) {
	t.Parallel()
	old := buildOldCommand(t)
	for name, test := range map[string]func(*site, oldCommand){
		"an old holder on old nodes keeps a new client out": testOldHolder,
		"a new holder on new nodes keeps an old client out": testNewHolder,
		"tokens and done marks pass both ways":              testSharedMarks,
		"old and weighted calls share a semaphore":          testSharedPermits,
		"an upgrade under load has no outage or overlap":    testUpgrade,
	} {
		for _, nodes := range []int{1, 3} {
			t.Run(fmt.Sprintf("%s/%d nodes", name, nodes), func(t *testing.T) { test(freshSite(t, nodes), old) })
		}
	}
}

func testOldHolder(s *site, old oldCommand) {
	for _, flags := range [][]string{{"--exclusive"}, {"--shared"}, {"--permits", "2"}} {
		release := old.hold(s, flags...)
		mutex := s.client(longGuard).Mutex("job") // On a busy machine, the first use outlasts a TryLock.
		requireTaken(s.t, mutex)
		waiting := start(patiently(s.t), mutex.Lock)
		release()
		unlock(s.t, granted(s.t, waiting))
	}
}

func testNewHolder(s *site, old oldCommand) {
	for _, locker := range lockersOfEachKind(s.client(longGuard)) {
		lease := lock(s.t, locker)
		old.requireBusy(s)
		unlock(s.t, lease)
		old.output(s, "job", "--", "true")
	}
	s.client(longGuard) // The old client's writes to the record must not pass for lost data.
}

func testSharedPermits(s *site, old oldCommand) {
	client := s.client(longGuard)
	five := lock(s.t, weighted(client, 5))
	release := old.hold(s, "--permits", "6")
	old.requireBusy(s, "--permits", "6")
	requireTaken(s.t, weighted(client, 1))

	unlock(s.t, five)
	requireTaken(s.t, weighted(client, 6))
	all := start(patiently(s.t), weighted(client, 6).Lock)
	awaitWaiters(s.t, client, "job", 1)
	release()
	granted(s.t, all)
	old.requireBusy(s, "--permits", "6")

	// An old client must be able to clear away an expired weighted call.
	_, err := client.UnsafeDelete(patiently(s.t), "job")
	require.NoError(s.t, err)
	lock(s.t, weighted(s.client(longGuard), 1))
	lock(s.t, weighted(client, 5, redlock.WithTTL(shortTTL), redlock.WithoutRenewal()))
	first, second := old.hold(s, "--permits", "6"), old.hold(s, "--permits", "6")
	lock(s.t, weighted(client, 3))
	first()
	second()
}

func testSharedMarks(s *site, old oldCommand) {
	const year = 365 * 24 * time.Hour
	runOld := func(name string) string { return old.output(s, "--once-per", "365d", name, "--", "echo", "ran") }
	require.Equal(s.t, "ran", runOld("old job"))
	client := s.client(longGuard)
	for name, want := range map[string]bool{"old job": false, "new job": true} {
		ran, err := client.OncePer(patiently(s.t), name, year, nothing)
		require.NoError(s.t, err)
		assert.Equal(s.t, want, ran, name)
	}
	assert.NotContains(s.t, strings.Split(runOld("new job"), "\n"), "ran")

	// With the counter ahead of the clock, only the counter makes tokens rise.
	s.do("SET", s.key("~redlock:fence"), "8000000000000000")
	before := token(s.t, client)
	between, err := strconv.ParseInt(old.output(s, "job", "-c", "echo $REDLOCK_FENCE"), 10, 64)
	require.NoError(s.t, err)
	assert.IsIncreasing(s.t, []int64{before, between, token(s.t, client)})
}

// testUpgrade replaces three hosts one by one. No call may fail, and none can wait out a guard.
func testUpgrade(s *site, old oldCommand) {
	t, dir := s.t, s.t.TempDir()
	oldTurn := func(ctx context.Context) error {
		script := `cd "$0" && mkdir inside && printf '|' >>tally && sleep 0.01 && rmdir inside`
		if output, err := old.run(ctx, s, "job", "--", "sh", "-c", script, dir).CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	var total atomic.Int64
	// A host takes turns until it is stopped. Each start waits for a few, so that versions mix.
	startHost := func(turn func(context.Context) error) (stop func()) {
		var (
			turns   atomic.Int64
			stopped atomic.Bool
		)
		ended := inBackground(func() error {
			for ; !stopped.Load(); turns.Add(1) {
				if err := turn(t.Context()); err != nil {
					return err
				}
				total.Add(1)
			}
			return nil
		})
		eventually(t, func(c *assert.CollectT) { assert.True(c, turns.Load() >= 10 || len(ended) > 0) })
		return func() {
			stopped.Store(true)
			require.NoError(t, receive(t, ended))
		}
	}

	hosts := []func(){startHost(oldTurn), startHost(oldTurn), startHost(oldTurn)}
	for i, stop := range hosts {
		stop()
		mutex := s.open(s.nodes.URLs(), longGuard).Mutex("job")
		hosts[i] = startHost(func(ctx context.Context) error {
			return mutex.Do(ctx, func(context.Context) error { return takeTurn(dir) })
		})
	}
	startHost(oldTurn)() // A host may also be rolled back.
	for _, stop := range hosts {
		stop()
	}
	marks, err := os.ReadFile(filepath.Join(dir, "tally"))
	require.NoError(t, err)
	assert.Len(t, marks, int(total.Load()))
}
