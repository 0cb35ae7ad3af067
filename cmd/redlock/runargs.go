package main

import (
	"slices"

	"github.com/spf13/pflag"
)

// withDash puts -- into a line of flock's form, "run NAME COMMAND...", so that the
// command's flags are not read as ours. A line that is complete with its own -- or -c
// stays as it is, since that is how several names are locked.
func withDash(args []string) []string {
	whole, err := parseRun(args)
	if whole == nil || whole.NArg() < 2 || err == nil && whole.ArgsLenAtDash() >= 0 {
		return args
	}
	mayBeNames := slices.Contains(args, "--") || whole.Changed("command")
	if mayBeNames && !isProgram(whole.Arg(1)) {
		return args
	}
	for i, arg := range args {
		if arg != whole.Arg(1) {
			continue
		}
		// The same word may also be the lock's name, or a flag's value.
		if start, err := parseRun(args[:i+1]); start != nil && err == nil && start.NArg() == 2 && !start.Changed("command") {
			return slices.Concat(args[:i], []string{"--"}, args[i:])
		}
	}
	return args
}

// parseRun returns the flags as far as they parse, or nil if the line is not one of run.
func parseRun(args []string) (*pflag.FlagSet, error) {
	cmd, rest, err := newRoot().Find(args)
	if err != nil || cmd.Name() != "run" {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	return cmd.Flags(), cmd.ParseFlags(rest)
}
