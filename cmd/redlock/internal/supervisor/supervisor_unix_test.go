//go:build unix

package supervisor

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) {
	Init()
	os.Exit(m.Run())
}

type fakeLease struct {
	ctx   context.Context
	lose  context.CancelFunc
	until atomic.Pointer[time.Time]
}

func leaseFor(t *testing.T, validity time.Duration) *fakeLease {
	t.Helper()
	lease := new(fakeLease)
	lease.ctx, lease.lose = context.WithCancel(t.Context())
	lease.setValidity(validity)
	return lease
}

func (l *fakeLease) Context() context.Context           { return l.ctx }
func (l *fakeLease) Until() time.Time                   { return *l.until.Load() }
func (l *fakeLease) setValidity(validity time.Duration) { l.until.Store(new(time.Now().Add(validity))) }

// prepare readies a script that runs in an empty directory.
func prepare(t *testing.T, killAfter time.Duration, script string) *Job {
	t.Helper()
	t.Chdir(t.TempDir())
	job, err := Prepare(Command{Args: []string{"sh", "-c", script}, Validity: 10 * time.Second, KillAfter: killAfter})
	require.NoError(t, err)
	t.Cleanup(job.Close)
	return job
}

// runUntilReady returns once the script has written its group to the file "ready".
func runUntilReady(t *testing.T, job *Job, lease Lease) (group int, wait func() (Result, error)) {
	t.Helper()
	var (
		result Result
		err    error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = job.Run(lease, 0, nil)
	}()
	return awaitGroup(t), func() (Result, error) {
		select {
		case <-done:
		case <-time.After(patience):
			require.FailNow(t, "Run has not returned")
		}
		return result, err
	}
}

func awaitGroup(t *testing.T) (group int) {
	t.Helper()
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile("ready")
		group, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return group != 0
	}, patience, exitCheck)
	return group
}

const (
	stubborn = `trap '' TERM; sleep 60 & echo $$ >ready; wait`
	tidy     = `trap 'echo >cleaned; exit 0' TERM; sleep 60 & echo $$ >ready; wait`
)

func TestLossGivesTheCommandTimeToCleanUp(t *testing.T) {
	lease := leaseFor(t, time.Hour)
	group, wait := runUntilReady(t, prepare(t, time.Minute, tidy), lease)
	lease.lose()
	result, err := wait()
	require.NoError(t, err)
	assert.Equal(t, Result{Status: 0, Cut: true}, result)
	assert.FileExists(t, "cleaned")
	assert.False(t, groupExists(group))
}

func TestGroupThatIgnoresTermIsKilledWithinValidity(t *testing.T) {
	lease := leaseFor(t, time.Hour)
	group, wait := runUntilReady(t, prepare(t, time.Minute, stubborn), lease)
	lease.setValidity(time.Second)
	result, err := wait()
	require.NoError(t, err)
	assert.True(t, time.Now().Before(lease.Until()))
	assert.Equal(t, Result{Status: 137, Cut: true}, result)
	assert.False(t, groupExists(group))
}

func TestRenewalMovesTheDeadline(t *testing.T) {
	lease := leaseFor(t, 3*time.Second)
	_, wait := runUntilReady(t, prepare(t, 0, `echo $$ >ready; sleep 3; exit 7`), lease)
	lease.setValidity(time.Hour)
	result, err := wait()
	require.NoError(t, err)
	assert.Equal(t, Result{Status: 7}, result)
}

func TestEitherClockEndsTheCommandWithoutGrace(t *testing.T) {
	past, future := instantOf(time.Now()), instantOf(time.Now().Add(time.Hour))
	for name, kill := range map[string]instant{
		"host was suspended":      {future.Monotonic, past.Wall},
		"wall clock was set back": {past.Monotonic, future.Wall},
	} {
		t.Run(name, func(t *testing.T) {
			job := prepare(t, time.Minute, tidy)
			reports := receive[report](job.socket)
			job.give(order{Kill: future, KillAfter: time.Minute})
			require.Equal(t, started, (<-reports).Kind)
			awaitGroup(t)
			job.give(order{Kill: kill})
			assert.Equal(t, report{cut, int32(syscall.SIGKILL)}, <-reports)
			assert.NoFileExists(t, "cleaned")
		})
	}
}

func TestCommandDoesNotStartOnASpentLease(t *testing.T) {
	result, err := prepare(t, time.Minute, `echo >ran`).Run(leaseFor(t, time.Second), 0, nil)
	require.NoError(t, err)
	assert.True(t, result.Cut)
	assert.NoFileExists(t, "ran")
}

func TestProcessesLeftBehindAreGoneWhenRunReturns(t *testing.T) {
	job := prepare(t, 50*time.Millisecond, `trap '' TERM; sleep 60 & echo $$ >ready; exit 3`)
	group, wait := runUntilReady(t, job, leaseFor(t, time.Hour))
	result, err := wait()
	require.NoError(t, err)
	assert.Equal(t, Result{Status: 3}, result)
	assert.False(t, groupExists(group))
}

func TestStoppedWatchdogStillEndsTheCommand(t *testing.T) {
	job, lease := prepare(t, 0, stubborn), leaseFor(t, time.Hour)
	_, wait := runUntilReady(t, job, lease)
	require.NoError(t, syscall.Kill(job.watchdog, syscall.SIGSTOP))
	lease.lose()
	result, err := wait()
	require.NoError(t, err)
	assert.Equal(t, Result{Status: 137, Cut: true}, result)
}

func TestWatchdogThatIsStoppedBeforeItsFirstReportIsContinued(t *testing.T) {
	job, lease := prepare(t, 0, stubborn), leaseFor(t, time.Hour)
	require.NoError(t, syscall.Kill(job.watchdog, syscall.SIGSTOP))
	group, wait := runUntilReady(t, job, lease)
	lease.lose()
	result, err := wait()
	require.NoError(t, err)
	assert.Equal(t, Result{Status: 137, Cut: true}, result)
	assert.False(t, groupExists(group))
}

func TestStartErrorsTellMissingFromUnusable(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "plain"), []byte("true\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "headless"), []byte("true\n"), 0o700))
	for program, notFound := range map[string]bool{
		"no-such-program": true, dir + "/absent": true, dir + "/plain": false, dir + "/headless": false, dir: false,
	} {
		job, err := Prepare(Command{Args: []string{program}, Validity: time.Second})
		require.NoError(t, err)
		_, err = job.Run(leaseFor(t, time.Hour), 0, nil)
		job.Close()
		var failure *StartError
		require.ErrorAs(t, err, &failure, program)
		assert.Equal(t, notFound, failure.NotFound(), err)
	}
}
