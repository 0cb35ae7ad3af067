//go:build unix

// Package cli_test runs the built redlock command against real servers.
package cli_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

const (
	patience = 30 * time.Second
	poll     = 10 * time.Millisecond
)

var (
	binDir string
	// healthy serves the tests that harm no node. Each has a prefix of its own.
	healthy servers.Fleet

	evicting = servers.WithArgs("--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	if err := servers.SetParallelism(8, 3, 3); err != nil {
		return err
	}
	// nohup and a shell's & leave these ignored, and a child would inherit that. It inherits no handler.
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	if binDir, err = os.MkdirTemp("", "redlock-cli"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(binDir)) }()
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binDir, "./cmd/redlock")
	build.Dir = "../.."
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the command: %w\n%s", err, output)
	}
	if healthy, err = servers.StartFleet(3); err != nil {
		return err
	}
	m.Run()
	return healthy.Close()
}

// A user has a directory, an environment and a key prefix.
type user struct {
	t      testing.TB
	fleet  servers.Fleet
	dir    string
	prefix string
	env    []string
}

func newUser(t testing.TB, fleet servers.Fleet) *user {
	t.Helper()
	u := &user{t: t, fleet: fleet, dir: t.TempDir(), prefix: rand.Text() + ":"}
	u.env = []string{
		"PATH=" + binDir + ":" + os.Getenv("PATH"), "HOME=" + u.dir, "TERM=xterm",
		"REDLOCK_NODES=" + strings.Join(fleet.Addrs(), ","), "REDLOCK_PREFIX=" + u.prefix,
	}
	return u
}

// with returns the same user with more variables.
func (u *user) with(env ...string) *user {
	changed := *u
	changed.env = slices.Concat(u.env, env)
	return &changed
}

func (u *user) client() *redlock.Client {
	client, err := redlock.Open(u.fleet.URLs(), redlock.WithPrefix(u.prefix))
	require.NoError(u.t, err)
	u.t.Cleanup(func() { _ = client.Close() })
	return client
}

func (u *user) hold(name string, options ...redlock.Option) *redlock.Lease {
	lease, err := u.client().Mutex(name, options...).TryLock(u.t.Context())
	require.NoError(u.t, err)
	return lease
}

func (u *user) awaitWaiter(name string) {
	client := u.client()
	u.await("a waiter", func() bool {
		status, err := client.Inspect(u.t.Context(), name)
		return err == nil && status.Waiters > 0
	})
}

func (u *user) await(what string, condition func() bool) {
	u.t.Helper()
	require.Eventually(u.t, condition, patience, poll, "waiting for %s", what)
}

func (u *user) onEach(fleet servers.Fleet, command string, args ...any) {
	u.t.Helper()
	for _, server := range fleet {
		_, err := server.Do(command, args...)
		require.NoError(u.t, err)
	}
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, text string) {
	require.NoError(u.t, os.WriteFile(u.path(name), []byte(text), 0o600))
}

func (u *user) exists(name string) bool {
	_, err := os.Stat(u.path(name))
	return err == nil
}

// read gives nothing for a missing file.
func (u *user) read(name string) string {
	text, _ := os.ReadFile(u.path(name))
	return string(text)
}

// awaitReady waits for a script to write a process id to the file "ready".
func (u *user) awaitReady() int {
	u.t.Helper()
	const name = "ready"
	u.await(name, func() bool { return strings.HasSuffix(u.read(name), "\n") })
	number, err := strconv.Atoi(strings.TrimSpace(u.read(name)))
	require.NoError(u.t, err)
	return number
}

// A transcript is output that a test may read while it is being written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	exited         chan struct{}
}

type outcome struct {
	status         int
	stdout, stderr string
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	if program == "redlock" {
		program = filepath.Join(binDir, program)
	}
	cmd := exec.Command(program, args...)
	// A session of its own keeps the developer's terminal out of the test.
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.dir, u.env, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (u *user) launch(cmd *exec.Cmd) *process {
	p := &process{t: u.t, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	}
	require.NoError(u.t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	u.t.Cleanup(func() {
		if !p.done() {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			p.wait()
		}
	})
	return p
}

func (u *user) start(args ...string) *process { return u.launch(u.command("redlock", args...)) }
func (u *user) run(args ...string) outcome    { return u.start(args...).wait() }
func (u *user) script(text string) outcome    { return u.launch(u.command("sh", "-c", text)).wait() }

// succeed returns the output of a command that must exit with 0.
func (u *user) succeed(args ...string) string {
	u.t.Helper()
	result := u.run(args...)
	require.Zero(u.t, result.status, "%+v", result)
	return result.stdout
}

func (p *process) done() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) wait() outcome {
	select {
	case <-p.exited:
	case <-time.After(patience):
		require.FailNow(p.t, "still running", "%v\n%s", p.cmd.Args, &p.stderr)
	}
	return outcome{p.cmd.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

func (p *process) signal(sig syscall.Signal) { require.NoError(p.t, p.cmd.Process.Signal(sig)) }
