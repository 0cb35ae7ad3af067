package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/supervisor"
	"github.com/goredlock/go-redlock/redlock"
)

const missingDash = "put -- between the lock's name and the command, as in: redlock run NAME -- COMMAND"

// A runRequest is the command line of run.
type runRequest struct {
	names   []string
	command supervisor.Command
	// guard is 0 if the guard is off.
	guard time.Duration
	// deadline is when -w is up.
	deadline    time.Time
	saidWaiting sync.Once

	ttl              time.Duration
	nonblock         bool
	wait             time.Duration
	conflictExit     int
	shared           bool
	permits          int
	weight           int
	minHold, maxHold time.Duration
	schedule         schedule
	label            string
	verbose          bool
}

func newRun(nodes *connection) *cobra.Command {
	r := &runRequest{ttl: redlock.DefaultTTL}
	cmd := &cobra.Command{
		Use:   "run [flags] {NAME COMMAND [ARG...] | NAME... -- COMMAND [ARG...] | NAME... -c STRING}",
		Short: "Run a command while holding a lock",
		Long: `Run a command while holding a lock, and renew the lock until the command ends.
Every word before -- is a name or a flag, so put -- before a command that has one
of its own. Several names are locked all at once, or not at all.

If the lock cannot be kept, the command's whole process group gets TERM and then
KILL before anyone else can take it. Under an exclusive lock, REDLOCK_FENCE holds
a token that is greater than that of every earlier holder.

Nodes that have lost data have no vote for the guard time. That is waited out,
even with -n or -w.

A TIME is seconds, such as 2.5, or a duration, such as 500ms, 1m30s or 7d.

Exit status:
  the command's own, or 128+n after signal n
  1    the lock is busy (see -E)     75   the lock was lost, or --max-hold is up
  64   wrong usage                   78   this host's clock, or --tick, is off
  69   no quorum                     126  the command cannot be executed
  71   a system failure              127  the command was not found`,
		Example: `  redlock run deploy ./deploy.sh production
  redlock run -n backup -c 'pg_dump shop | gzip >shop.sql.gz'
  redlock run -w 1m account/1 account/2 -- ./transfer 1 2
  redlock run --permits 3 encoders -- ffmpeg -i in.mov out.mp4
  redlock run --once-per 1d --time-zone Europe/Helsinki report -- ./send-report
  redlock run --tick "$SCHEDULED_AT" --at-most-once invoices -- ./send-invoices
  redlock run -n --min-hold 30s --max-hold 10m sync -- ./sync`,
		ValidArgsFunction: completeRun,
		RunE: action(func(cmd *cobra.Command, args []string) error {
			if err := r.complete(cmd.Flags(), args); err != nil {
				return err
			}
			if err := r.setTimes(cmd.Flags(), nodes); err != nil {
				return err
			}
			return r.run(cmd.Context(), nodes)
		}),
	}
	r.addFlags(cmd.Flags())
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown && cmd.Flags().NArg() > 1 {
			return fmt.Errorf("%w; %s", err, missingDash)
		}
		return err
	})
	return cmd
}

// completeRun offers files for the command, and nothing for a lock's name.
func completeRun(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveDefault
}

func (r *runRequest) addFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.BoolVarP(&r.nonblock, "nonblock", "n", false, "fail at once if the lock is busy")
	flags.VarP((*duration)(&r.wait), "wait", "w", "fail if the lock is still busy after this long")
	flags.IntVarP(&r.conflictExit, "conflict-exit-code", "E", exitFailure, "exit with `CODE` if the lock is busy")
	flags.BoolVarP(&r.shared, "shared", "s", false, "take a read lock")
	flags.BoolFuncP("exclusive", "x", "take an exclusive lock (the default)", r.setExclusive)
	flags.BoolFuncP("e", "e", "", r.setExclusive)
	flags.Lookup("e").Hidden = true
	flags.StringVarP(&r.command.Script, "command", "c", "", "run `STRING` with the shell")
	flags.BoolVar(&r.verbose, "verbose", false, "say how long locking took, or why it failed")
	flags.IntVar(&r.permits, "permits", 0, "admit up to `N` holders at once")
	flags.IntVar(&r.weight, "weight", 1, "take `N` of the permits, all or none")
	r.schedule.addFlags(flags)
	flags.Var((*duration)(&r.minHold), "min-hold", "keep the lock taken for this long, even if the command ends sooner")
	flags.Var((*duration)(&r.maxHold), "max-hold", "end the command so that the lock is held no longer than this")
	flags.Var((*duration)(&r.ttl), "ttl", "how long the lock outlives a dead holder")
	flags.Var((*duration)(&r.command.KillAfter), "kill-after", "time from TERM to KILL (default a quarter of the shortest of --ttl, --guard-time and --max-hold)")
	flags.StringVar(&r.label, "label", "", "`TEXT` that status shows beside the holder")
	flags.SetNormalizeFunc(flockSynonyms)
}

// setExclusive lets the last of -s and -x win, as in flock.
func (r *runRequest) setExclusive(value string) error {
	exclusive, err := strconv.ParseBool(value)
	r.shared = r.shared && !exclusive
	return err
}

func flockSynonyms(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	switch name {
	case "nb", "nonblocking":
		return "nonblock"
	case "timeout":
		return "wait"
	default:
		return pflag.NormalizedName(name)
	}
}

// complete adds the arguments and the defaults that depend on other flags.
func (r *runRequest) complete(flags *pflag.FlagSet, args []string) error {
	r.names = args
	if dash := flags.ArgsLenAtDash(); dash >= 0 {
		r.names, r.command.Args = args[:dash], args[dash:]
	}
	r.names = slices.Compact(slices.Sorted(slices.Values(r.names)))
	r.nonblock = r.nonblock || flags.Changed("wait") && r.wait == 0
	switch hasArgs := len(r.command.Args) > 0; {
	case r.conflictExit < 0 || r.conflictExit > 255:
		return usagef("-E must be from 0 to 255")
	case len(r.names) == 0:
		return usagef("name the lock, as in: redlock run NAME -- COMMAND")
	case !hasArgs && !flags.Changed("command"):
		return usagef("give a command, as in: redlock run NAME COMMAND")
	case flags.ArgsLenAtDash() < 0 && len(args) > 1 && isProgram(args[1]):
		// As in "run -c STRING NAME psql", which has either two commands or two names.
		return usagef("%s; if %q is a lock's name, end the line with --", missingDash, args[1])
	case hasArgs && flags.Changed("command"):
		return usagef("give either -c STRING or -- COMMAND, not both")
	}
	if err := r.schedule.complete(flags); err != nil {
		return err
	}
	return r.checkKind(flags)
}

func (r *runRequest) checkKind(flags *pflag.FlagSet) error {
	switch {
	case flags.Changed("permits") && r.permits < 1:
		return usagef("--permits must be at least 1")
	case r.shared && r.permits > 0:
		return usagef("give either -s or --permits, not both")
	case !r.exclusive() && len(r.names) > 1:
		return usagef("-s and --permits take one name; only an exclusive lock can have several")
	case flags.Changed("weight") && r.permits == 0:
		return usagef("--weight needs --permits")
	case r.permits > 0 && (r.weight < 1 || r.weight > r.permits):
		return usagef("--weight must be from 1 to --permits, which is %d", r.permits)
	case r.schedule.isJob() && (!r.exclusive() || len(r.names) > 1):
		return usagef("--once-per and --tick need an exclusive lock on one name")
	}
	return nil
}

// setTimes fits TERM and KILL into the lease, which is valid for the shortest of its TTL,
// the guard time and its maximum hold.
func (r *runRequest) setTimes(flags *pflag.FlagSet, nodes *connection) (err error) {
	if r.guard, err = nodes.guard(); err != nil {
		return err
	}
	r.command.Validity = min(r.ttl, cmp.Or(r.guard, r.ttl), cmp.Or(r.maxHold, r.ttl))
	if !flags.Changed("kill-after") {
		r.command.KillAfter = r.command.Validity / 4
	}
	// With more than half, TERM would be due before the lease's next renewal.
	switch killAfter := r.command.KillAfter; {
	case r.ttl < supervisor.MinValidity:
		return usagef("--ttl must be at least %v, to leave time for ending the command", supervisor.MinValidity)
	case flags.Changed("max-hold") && r.maxHold < supervisor.MinValidity:
		return usagef("--max-hold must be at least %v, to leave time for ending the command", supervisor.MinValidity)
	case r.maxHold > 0 && r.minHold > r.maxHold:
		return usagef("--min-hold must be at most --max-hold, which is %v", r.maxHold)
	case r.maxHold > 0 && killAfter > r.maxHold/2:
		return usagef("--kill-after must be at most half of --max-hold, which is %v; lower the one or raise the other", r.maxHold)
	case r.guard > 0 && killAfter > r.guard/2:
		return usagef("--kill-after must be at most half of --ttl, which is %v, and of --guard-time, which is %v; "+
			"lower it, or raise what is too short (all clients of a name need the same guard time)", r.ttl, r.guard)
	case killAfter > r.ttl/2:
		return usagef("--kill-after must be at most half of --ttl, which is %v; lower the one or raise the other", r.ttl)
	}
	return nil
}

func isProgram(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

func (r *runRequest) exclusive() bool { return !r.shared && r.permits == 0 }
