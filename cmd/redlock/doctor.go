package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/display"
	"github.com/goredlock/go-redlock/redlock"
)

const (
	healthPoll = 250 * time.Millisecond
	// notableOffset is far beyond what a synchronised clock shows.
	notableOffset = time.Second
)

type doctorRequest struct {
	asJSON, wait bool
	timeout      time.Duration
}

func newDoctor(nodes *connection) *cobra.Command {
	var r doctorRequest
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check each node, and say how many more may fail",
		Long: `Check each node: whether it votes, and if not, why and what to do about it.
It also shows which nodes may evict keys, and whether clients that are active
under the prefix use another list of nodes or another guard time.

Exit status:
  0    there is a quorum; with --wait, every node votes and has its done marks
  1    --timeout passed with a quorum, but not with every node
  69   there is no quorum`,
		Example: `  redlock doctor

  # A rolling restart that never costs more than one vote:
  for host in a b c; do
    ssh $host systemctl restart redis && redlock doctor --wait --timeout 5m || break
  done`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("timeout") && (!r.wait || r.timeout == 0) {
				return usagef("--timeout needs --wait, and a time longer than 0")
			}
			return nodes.with(cmd, r.run)
		}),
	}
	cmd.Flags().BoolVar(&r.wait, "wait", false, "wait until every node votes, and has its done marks")
	cmd.Flags().Var((*duration)(&r.timeout), "timeout", "with --wait, give up after this long")
	addJSONFlag(cmd, &r.asJSON)
	return cmd
}

func (r *doctorRequest) run(ctx context.Context, client *redlock.Client) error {
	health, err := r.examine(ctx, client)
	if err != nil {
		return err
	}
	if r.asJSON {
		err = display.JSON(os.Stdout, newHealthDocument(health))
	} else {
		screen := display.NewScreen(os.Stdout)
		printHealth(screen, health)
		err = screen.Err()
	}
	switch {
	case err != nil:
		return err
	case health.Spare < 0:
		return exitError{status: exitNoQuorum}
	case r.wait && voting(health) < len(health.Nodes):
		return exitError{exitFailure, fmt.Errorf("not every node votes after %v", r.timeout)}
	case r.wait && !recovered(health):
		return exitError{exitFailure, fmt.Errorf("done marks are still being copied after %v", r.timeout)}
	}
	return nil
}

func (r *doctorRequest) examine(ctx context.Context, client *redlock.Client) (redlock.Health, error) {
	start := time.Now()
	// A reason's text counts down, so only a change in its kind is news.
	type news struct {
		address            string
		votes, onlyWaiting bool
	}
	told := map[news]bool{}
	for {
		health, err := client.Health(ctx)
		if err != nil || !r.wait || recovered(health) || r.timeout > 0 && time.Since(start) >= r.timeout {
			return health, err
		}
		for _, node := range health.Nodes {
			if item := (news{node.Address, node.Votes, !node.VotesAt.IsZero()}); trouble(node) != "" && !told[item] {
				told[item] = true
				warnf("waiting for %s: %s", node.Address, trouble(node))
			}
		}
		if err := pause(ctx, healthPoll); err != nil {
			return health, err
		}
	}
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// recovered reports whether another node may be restarted without losing a lock or a done mark.
func recovered(health redlock.Health) bool {
	return !slices.ContainsFunc(health.Nodes, func(node redlock.NodeHealth) bool { return !node.Votes || node.Restoring })
}

// trouble says what a node still lacks, if anything.
func trouble(node redlock.NodeHealth) string {
	switch {
	case node.Reason != nil:
		return reason(node.Reason)
	case node.Restoring:
		return "done marks have yet to be copied to it; any running client does that, and so does doctor --wait"
	}
	return ""
}

// voting cannot be told from Spare, which another node list may lower.
func voting(health redlock.Health) (count int) {
	for _, node := range health.Nodes {
		if node.Votes {
			count++
		}
	}
	return count
}

func printHealth(screen *display.Screen, health redlock.Health) {
	screen.Table([]string{"NODE", "VOTES", "ROLE", "VERSION", "EVICTS", "ROUND TRIP", "CLOCK OFFSET"}, mapSlice(health.Nodes, nodeRow))
	screen.Line(display.Plain, "")
	for _, node := range health.Nodes {
		if trouble(node) != "" {
			screen.Linef(display.Plain, "%s: %s", node.Address, trouble(node))
		}
		if node.SharesServerWith != "" {
			screen.Linef(display.Warning, "%s: it is on the same master as %s, so one failure costs both; move one of the slots to another master",
				node.Address, node.SharesServerWith)
		}
		if node.ClockOffset.Abs() > notableOffset+node.RoundTrip {
			screen.Linef(display.Warning, "%s: its clock is %s off this host's; correct it gradually, since a step forward expires locks early",
				node.Address, display.Duration(node.ClockOffset.Abs()))
		}
	}
	printOtherClients(screen, health)
	votes := fmt.Sprintf("Voting: %d of %s, and a lock needs %d.", voting(health), display.Count(len(health.Nodes), "node"), health.Quorum)
	switch {
	case health.Spare < 0:
		screen.Line(display.Bad, votes+" There is no quorum.")
	case health.Spare == 0:
		screen.Line(display.Warning, votes+" No more may fail.")
	default:
		screen.Linef(display.Good, "%s %d more may fail.", votes, health.Spare)
	}
}

func printOtherClients(screen *display.Screen, health redlock.Health) {
	for _, list := range health.OtherLists {
		screen.Linef(display.Warning, "Another node list is in use: %s has %s, and shares %s. Outside a roll-out, give its clients this list or a prefix of their own.",
			list.ID, display.Count(list.Size, "node"), strings.Join(list.Shared, ", "))
	}
	for _, guard := range health.OtherGuardTimes {
		screen.Linef(display.Warning, "Another guard time is in use: %v, and this command's --guard-time is %v. All clients of a name need the same one.",
			guard, health.GuardTime)
	}
}

func nodeRow(node redlock.NodeHealth) display.Row {
	style, votes := display.Bad, "no"
	switch {
	case node.Votes:
		style, votes = display.Plain, "yes"
	case !node.VotesAt.IsZero():
		style, votes = display.Warning, "in "+max(time.Until(node.VotesAt)+time.Second-1, time.Second).Truncate(time.Second).String()
	}
	var evicts, roundTrip, offset string
	if node.RoundTrip > 0 {
		if evicts = "no"; node.MayEvict {
			evicts = "may"
		}
		roundTrip, offset = display.Duration(node.RoundTrip), display.Duration(node.ClockOffset)
		if node.ClockOffset.Abs() < time.Millisecond { // A node tells its time in whole milliseconds.
			offset = "<1ms"
		} else if node.ClockOffset > 0 {
			offset = "+" + offset
		}
	}
	return display.Row{Style: style, Cells: []string{node.Address, votes, node.Role, node.Version, evicts, roundTrip, offset}}
}
