// Package supervisor runs a command so that none of its processes outlives a lease.
//
// On Unix the command's parent is a second copy of this program, the watchdog. It
// knows the lease's deadline and sits in a process group of its own, so it still
// ends the command when this process is killed or stopped. On Windows a job
// object ends the command when this process dies.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// MinValidity leaves the kernel 25 ms to end the processes after KILL.
	MinValidity = 500 * time.Millisecond

	fenceVariable = "REDLOCK_FENCE"
	// wallCheck bounds how late a host suspend is noticed: timers stand still in one.
	wallCheck = 50 * time.Millisecond
	// exitCheck is the pause between looks at processes that should be ending.
	exitCheck = 5 * time.Millisecond
)

// A Lease is the right to run.
type Lease interface {
	Context() context.Context
	Until() time.Time
}

// A Command says what to run, and how much time there is to end it.
type Command struct {
	// Args are the program and its arguments. If there are none, a shell runs Script.
	Args   []string
	Script string
	// Validity is about how long the lease lasts after each renewal.
	Validity time.Duration
	// KillAfter is the time between TERM and KILL.
	KillAfter time.Duration
}

// killTime precedes the end of validity, since processes take a moment to die.
func (c Command) killTime(lease Lease) time.Time {
	return lease.Until().Add(-min(c.Validity/20, 500*time.Millisecond))
}

// leaseCheck is how often the lease is read for a renewal.
func (c Command) leaseCheck() time.Duration { return min(c.Validity/50, wallCheck) }

// A Result says how a command ended.
type Result struct {
	// Status is as a shell reports it: the exit code, or 128 plus the signal.
	Status int
	// Cut says that the command was ended, or never started, for lack of a lease.
	Cut bool
}

// A StartError says that the command could not be started.
type StartError struct {
	Program string
	Err     error
}

func (e *StartError) Error() string { return fmt.Sprintf("cannot run %q: %v", e.Program, e.Err) }

// NotFound tells a missing program from one that cannot be executed.
func (e *StartError) NotFound() bool {
	return errors.Is(e.Err, exec.ErrNotFound) || errors.Is(e.Err, fs.ErrNotExist)
}

// lookPath finds a program as a shell does, which honours "." in PATH.
func lookPath(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err == nil || errors.Is(err, exec.ErrDot) {
		return path, nil
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return "", &StartError{program, err}
}

// environment drops the token of an enclosing run, which is for another lock.
func environment(fence int64) []string {
	variables := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, fenceVariable+"=") })
	if fence != 0 {
		variables = append(variables, fenceVariable+"="+strconv.FormatInt(fence, 10))
	}
	return variables
}

// SignalStatus is the status that a shell reports for death by a signal.
func SignalStatus(sig os.Signal) int {
	number, _ := sig.(syscall.Signal)
	return 128 + int(number)
}
