//go:build unix

package cli_test

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	ctrlC = "\x03"
	ctrlZ = "\x1a"
	// reader repeats two lines from the terminal. Its replies differ from the echo of what was typed.
	reader = `echo $$ >ready; read a; echo "got <$a>"; read a; echo "got <$a>"`
)

// A terminal is a pty, with a program that leads its session.
type terminal struct {
	*user
	leader   *process
	keyboard *os.File
	screen   transcript
	// seen is how much of the screen earlier expectations have used up.
	seen int
}

func (u *user) onTerminal(cmd *exec.Cmd) *terminal {
	keyboard, tty, err := pty.Open()
	require.NoError(u.t, err)
	require.NoError(u.t, pty.Setsize(keyboard, &pty.Winsize{Rows: 50, Cols: 500}))
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = tty, tty, tty, true
	term := &terminal{user: u, keyboard: keyboard}
	u.t.Cleanup(func() {
		_ = keyboard.Close()
		if u.t.Failed() {
			u.t.Logf("the screen:\n%s", &term.screen)
		}
	})
	term.leader = u.launch(cmd)
	require.NoError(u.t, tty.Close())
	go func() { _, _ = io.Copy(&term.screen, keyboard) }()
	return term
}

// shell starts an interactive shell, whose prompt shows the last status.
func (u *user) shell(line string) *terminal {
	term := u.onTerminal(u.with("PS1=[status $?]", "HISTFILE=").command("bash", "--norc", "--noprofile", "--noediting", "-i"))
	term.expect("[status 0]")
	term.press(line + "\n")
	return term
}

func (term *terminal) press(keys string) {
	_, err := term.keyboard.WriteString(keys)
	require.NoError(term.t, err)
}

func (term *terminal) expect(text string) {
	term.t.Helper()
	term.await(text, func() bool { return strings.Contains(term.screen.String()[term.seen:], text) })
	term.seen += strings.Index(term.screen.String()[term.seen:], text) + len(text)
}

func (term *terminal) converse(line string) {
	term.t.Helper()
	term.press(line + "\n")
	term.expect("got <" + line + ">")
}

// inEachPlace runs a test with the script "job" under redlock as a job of its own, in a pipeline, and in a script.
func inEachPlace(t *testing.T, job string, test func(*testing.T, *terminal)) {
	t.Helper()
	for place, line := range map[string]string{
		"alone":    `redlock run x -- sh job`,
		"pipeline": `set -o pipefail; redlock run x -- sh job | cat`,
		"script":   `bash -c 'redlock run x -- sh job; s=$?; echo >continued; exit $s'`,
	} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, healthy)
			u.write("job", job)
			term := u.shell(line)
			u.awaitReady()
			test(t, term)
			u.succeed("run", "-n", "x", "--", "true")
		})
	}
}

func TestCommandReadsTheTerminalAcrossCtrlZAndFg(t *testing.T) {
	t.Parallel()
	inEachPlace(t, reader, func(_ *testing.T, term *terminal) {
		term.converse("one")
		term.press(ctrlZ)
		term.expect("Stopped")
		term.press("fg\n")
		term.converse("two")
		term.expect("[status 0]")
	})
}

func TestCtrlZStopsACommandThatLeavesTheTerminalAlone(t *testing.T) {
	inEachPlace(t, `echo $$ >ready; until [ -e done ]; do :; done`, func(t *testing.T, term *terminal) {
		term.press(ctrlZ)
		term.expect("Stopped")
		term.await("redlock and the command to stop", func() bool {
			states := term.script(`p=$(cat ready); w=$(ps -o ppid= -p $p); ps -o state= -p $p -p $(ps -o ppid= -p $w)`).stdout
			return strings.Count(states, "T") == 2
		})
		term.write("done", "")
		assert.Equal(t, 1, term.run("run", "-n", "x", "--", "true").status)
		term.press("fg\n")
		term.expect("[status 0]")
	})
}

func TestCtrlCReachesTheCommandOnce(t *testing.T) {
	t.Parallel()
	inEachPlace(t, counting, func(t *testing.T, term *terminal) {
		term.press(ctrlC)
		term.expect("[status ")
		assert.Equal(t, "signal\nheld\n", term.read("log"))
	})
}

func TestCtrlCEndsTheScriptAroundACommandThatHasTheTerminal(t *testing.T) {
	t.Parallel()
	inEachPlace(t, reader, func(t *testing.T, term *terminal) {
		term.converse("one")
		term.press(ctrlC)
		term.expect("[status 130]")
		assert.NoFileExists(t, term.path("continued"))
	})
}

func TestCtrlCWhileWaitingEndsTheLoopAndLeavesNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	u.occupy("wanted")
	before := u.lockKeys("wanted")
	term := u.shell("for i in 1 2; do redlock run wanted -- true; done")
	u.awaitWaiter("wanted")
	term.press(ctrlC)
	term.expect("[status 130]")
	assert.Equal(t, before, u.lockKeys("wanted"))
}

func TestLongCtrlZEndsAsLost(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	alive := u.lifeline()
	u.write("job", stubborn)
	term := u.shell("redlock run --ttl 4 x -- sh job")
	u.awaitReady()
	term.press(ctrlZ)
	term.expect("Stopped")
	u.enterAfter(alive)
	term.press("fg\n")
	term.expect("[status 75]")
}

func TestBackgroundJobStopsToReadAndGoesOnAfterFg(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	u.write("job", reader)
	term := u.shell("set -b; redlock run x -- sh job &")
	term.expect("Stopped")
	term.press("fg\n")
	term.converse("one")
	term.converse("two")
	u.succeed("run", "x", "--", "true")
}

func TestScriptGetsTheTerminalBack(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	u.write("job", reader)
	term := u.onTerminal(u.command("sh", "-c", `redlock run x -- sh job; sh job`))
	term.converse("one")
	// Without a shell's job control, Ctrl-Z does nothing.
	term.press(ctrlZ)
	for _, line := range []string{"two", "three", "four"} {
		term.converse(line)
	}
	assert.Zero(t, term.leader.wait().status)
}

func TestPagerTakesTheTerminalBackFromTheCommand(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	u.write("job", `read a; echo "got <$a>" >&2; echo; `+untilTold)
	term := u.shell(`redlock run x -- sh job | sh -c 'read a; read a </dev/tty; echo "got <$a>"; touch done'`)
	term.converse("one")
	term.converse("two")
	u.succeed("run", "x", "--", "true")
}

func TestHangUpEndsTheCommandBeforeTheRelease(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	alive := u.lifeline()
	u.write("job", `exec 9>lifeline; sleep 100 & echo $$ >ready; wait`)
	term := u.shell("redlock run x -- sh job")
	u.awaitReady()
	term.leader.signal(syscall.SIGHUP)
	u.enterAfter(alive)
}

func TestColourAndProgressAppearOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	screenOf := func(u *user, args ...string) string {
		term := u.onTerminal(u.command("redlock", args...))
		term.expect("more may fail")
		return term.screen.String()
	}
	assert.Contains(t, screenOf(u, "doctor"), "\x1b[32m")
	assert.NotContains(t, screenOf(u.with("NO_COLOR=1"), "doctor"), "\x1b")
	assert.Contains(t, screenOf(u, "bench", "--duration", "50ms"), "% measuring")
	piped := u.run("bench", "--duration", "50ms")
	assert.Contains(t, piped.stdout, "Time to lock, parallel")
	assert.NotContains(t, piped.stdout, "\x1b")
	assert.Empty(t, piped.stderr)
}
