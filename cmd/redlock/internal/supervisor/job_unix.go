//go:build unix

package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"
)

// deathLimit bounds the wait for processes that have been killed.
const deathLimit = time.Second

var (
	relayed       = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}
	standardFiles = []uintptr{0, 1, 2}

	errWatchdogDied = errors.New("the watchdog process died, so the command was killed")
)

// Notify sends to c the signals that [Job.Run] passes on.
func Notify(c chan<- os.Signal) { catch(c, relayed) }

// catch leaves alone what nohup or a shell's & has set to be ignored.
func catch(c chan<- os.Signal, signals []os.Signal) {
	for _, sig := range signals {
		if !signal.Ignored(sig) {
			signal.Notify(c, sig)
		}
	}
}

// A Job is a command that is ready to run once.
type Job struct {
	command  Command
	watchdog int
	socket   *os.File
	terminal *terminal
}

// Prepare starts the watchdog, which gets ready while the caller takes the lock.
func Prepare(command Command) (*Job, error) {
	if len(command.Args) == 0 {
		command.Args = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", command.Script}
	}
	adoptOrphans()
	job := &Job{command: command, terminal: openTerminal()}
	if err := job.startWatchdog(); err != nil {
		return nil, fmt.Errorf("cannot start the watchdog process: %w", err)
	}
	return job, nil
}

func (j *Job) startWatchdog() error {
	program, err := ownProgram()
	if err != nil {
		return err
	}
	// The watchdog's end keeps its number. Moved to 3, it would hide a descriptor
	// that the caller means the command to inherit.
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(ends[1]) }()
	syscall.CloseOnExec(ends[0])
	// Non-blocking, so that closing it interrupts a read.
	_ = syscall.SetNonblock(ends[0], true)
	j.socket = os.NewFile(uintptr(ends[0]), "watchdog")
	args := append([]string{watchdogName, strconv.Itoa(ends[1])}, j.command.Args...)
	j.watchdog, err = syscall.ForkExec(program, args,
		&syscall.ProcAttr{Env: os.Environ(), Files: standardFiles, Sys: &syscall.SysProcAttr{Setpgid: true}})
	return err
}

// Run starts the command, with the fencing token in its environment unless that
// is 0, and passes signals on to it. It returns once the command's whole process
// group is gone, which is before the lease's validity ends.
func (j *Job) Run(lease Lease, fence int64, signals <-chan os.Signal) (Result, error) {
	jobControl := j.terminal.takeCharge()
	defer j.terminal.release()
	first := j.standingOrder(lease)
	first.KillAfter, first.Fence, first.Foreground = j.command.KillAfter, fence, j.terminal.commandGoesFirst()
	j.give(first)

	reports := receive[report](j.socket)
	switch r, ok := j.firstReport(reports); {
	case !ok:
		j.killOrphans()
		return Result{}, errWatchdogDied
	case r.Kind == cut:
		return Result{Cut: true}, nil
	case r.Kind == refused:
		return Result{}, &StartError{j.command.Args[0], startFailure(syscall.Errno(r.Value))}
	default:
		j.terminal.command = int(r.Value)
		return j.follow(lease, first, reports, signals, jobControl)
	}
}

func (j *Job) firstReport(reports <-chan report) (report, bool) {
	for {
		select {
		case r, ok := <-reports:
			return r, ok
		case <-time.After(j.command.leaseCheck()):
			j.continueWatchdog()
		}
	}
}

// continueWatchdog belongs in every wait for it: one that someone has stopped enforces nothing.
func (j *Job) continueWatchdog() { _ = syscall.Kill(j.watchdog, syscall.SIGCONT) }

func (j *Job) follow(lease Lease, last order, reports <-chan report, signals, jobControl <-chan os.Signal) (Result, error) {
	ticker := time.NewTicker(j.command.leaseCheck())
	defer ticker.Stop()
	for {
		var relay syscall.Signal
		select {
		case <-ticker.C:
			j.continueWatchdog()
		case sig := <-signals:
			relay = sig.(syscall.Signal)
		case sig := <-jobControl:
			relay = j.terminal.onSignal(sig.(syscall.Signal))
		case r, ok := <-reports:
			if !ok {
				killGroup(j.terminal.command)
				return Result{}, errWatchdogDied
			}
			if r.Kind != stopped {
				return j.result(r), nil
			}
			relay = j.terminal.onCommandStop(syscall.Signal(r.Value))
		}
		if next := j.standingOrder(lease); relay != 0 || next.Lost != last.Lost || next.Kill.Wall != last.Kill.Wall {
			next.Signal, last = int32(relay), next
			j.give(next)
		}
	}
}

func (j *Job) standingOrder(lease Lease) order {
	return order{Kill: instantOf(j.command.killTime(lease)), Lost: lease.Context().Err() != nil}
}

// give ignores failure: a watchdog that is gone shows as the end of its reports.
func (j *Job) give(o order) { _ = send(j.socket, o) }

func (j *Job) result(r report) Result {
	status := syscall.WaitStatus(r.Value)
	if !status.Signaled() {
		return Result{Status: status.ExitStatus(), Cut: r.Kind == cut}
	}
	j.terminal.onCommandKilled(status.Signal())
	return Result{Status: SignalStatus(status.Signal()), Cut: r.Kind == cut}
}

// killOrphans covers a watchdog that died before it could name the command's group.
// If it had started the command, the kernel has killed that and made it our child.
func (j *Job) killOrphans() {
	j.reapWatchdog()
	for limit := time.Now().Add(deathLimit); time.Now().Before(limit); {
		switch pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); {
		case errors.Is(err, syscall.ECHILD):
			return
		case pid > 0:
			killGroup(pid)
		default:
			time.Sleep(exitCheck)
		}
	}
}

// killGroup stands in for a dead watchdog. Its wait is bounded, since nobody may
// be left to reap the group.
func killGroup(group int) {
	signalGroup(group, syscall.SIGKILL)
	for limit := time.Now().Add(deathLimit); groupExists(group) && time.Now().Before(limit); {
		if pid, _ := syscall.Wait4(-group, nil, syscall.WNOHANG, nil); pid <= 0 {
			time.Sleep(exitCheck)
		}
	}
}

func (j *Job) reapWatchdog() {
	if j.watchdog != 0 {
		_ = syscall.Kill(j.watchdog, syscall.SIGKILL)
		_, _ = syscall.Wait4(j.watchdog, nil, 0, nil)
		j.watchdog = 0
	}
}

func startFailure(errno syscall.Errno) error {
	switch errno {
	case 0:
		return exec.ErrNotFound
	case syscall.ENOEXEC:
		return fmt.Errorf("%w (a script needs a #! line)", errno)
	default:
		return errno
	}
}

// Close ends the watchdog. It must not overlap Run.
func (j *Job) Close() {
	_ = j.socket.Close()
	j.reapWatchdog()
	j.terminal.close()
}
