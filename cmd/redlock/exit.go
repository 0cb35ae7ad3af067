package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/supervisor"
	"github.com/goredlock/go-redlock/redlock"
)

// Exit statuses, from sysexits.h and the shell.
const (
	exitFailure       = 1
	exitUsage         = 64
	exitNoQuorum      = 69
	exitSystem        = 71
	exitLost          = 75
	exitClock         = 78
	exitNotExecutable = 126
	exitNotFound      = 127
)

// An exitError sets the exit status. Without a cause, it prints nothing.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", e.status) }

func usagef(format string, args ...any) error {
	return exitError{exitUsage, fmt.Errorf(format, args...)}
}

// action gives the errors of a command's work their status. Those left without
// one are cobra's, about the command line.
func action(work func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := work(cmd, args)
		if _, ok := errors.AsType[exitError](err); ok || err == nil {
			return err
		}
		return exitError{statusOf(err), err}
	}
}

func statusOf(err error) int {
	start, notStarted := errors.AsType[*supervisor.StartError](err)
	switch {
	case notStarted && start.NotFound():
		return exitNotFound
	case notStarted:
		return exitNotExecutable
	case errors.Is(err, redlock.ErrClock):
		return exitClock
	case errors.Is(err, redlock.ErrInvalid):
		return exitUsage
	case errors.Is(err, redlock.ErrLost):
		return exitLost
	case errors.Is(err, redlock.ErrNoQuorum):
		return exitNoQuorum
	case errors.Is(err, redlock.ErrTaken):
		return exitFailure
	default:
		return exitSystem
	}
}

// report prints the outcome of a command, and returns its exit status.
func report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		if exit.cause != nil {
			warnf("%s", reason(exit.cause))
		}
		return exit.status
	}
	complaint, suggestions, _ := strings.Cut(err.Error(), "Did you mean this?")
	advice := fmt.Sprintf("see '%s --help'", cmd.CommandPath())
	if suggestions != "" {
		advice = "did you mean " + strings.Join(strings.Fields(suggestions), " or ") + "?"
	}
	warnf("%s; %s", hideSecrets(complaint), advice)
	return exitUsage
}
