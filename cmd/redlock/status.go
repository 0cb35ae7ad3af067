package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/display"
	"github.com/goredlock/go-redlock/redlock"
)

func newStatus(nodes *connection) *cobra.Command {
	var (
		asJSON bool
		start  string
	)
	cmd := &cobra.Command{
		Use:   "status [flags] [NAME...]",
		Short: "Show who holds locks, and how many wait",
		Long: `Show who holds the named locks, and how many wait for them. With no name, list
the locks that are held under the prefix.`,
		Example: `  redlock status deploy
  redlock status --starts-with orders/
  redlock status --json deploy | jq -r '.[0].holders[].host'`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: action(func(cmd *cobra.Command, names []string) error {
			if len(names) > 0 && start != "" {
				return usagef("give either names or --starts-with, not both")
			}
			return nodes.with(cmd, func(ctx context.Context, client *redlock.Client) error {
				locks, err := inspect(ctx, client, names, start)
				switch {
				case err != nil:
					return err
				case asJSON:
					return display.JSON(os.Stdout, mapSlice(locks, newLockDocument))
				default:
					return printLocks(locks)
				}
			})
		}),
	}
	cmd.Flags().StringVar(&start, "starts-with", "", "list only names that start with `TEXT`")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func inspect(ctx context.Context, client *redlock.Client, names []string, start string) (locks []redlock.Status, err error) {
	if len(names) == 0 {
		return client.List(ctx, start)
	}
	locks = make([]redlock.Status, len(names))
	for i, name := range names {
		if locks[i], err = client.Inspect(ctx, name); err != nil {
			return nil, err
		}
	}
	return locks, nil
}

func printLocks(locks []redlock.Status) error {
	screen := display.NewScreen(os.Stdout)
	if len(locks) == 0 {
		screen.Line(display.Plain, "No locks are held.")
		return screen.Err()
	}
	var rows []display.Row
	for _, lock := range locks {
		cells := []string{lock.Name, describeMode(lock), strconv.Itoa(lock.Waiters)}
		if len(lock.Holders) == 0 {
			rows = append(rows, display.Row{Cells: cells})
		}
		for _, holder := range lock.Holders {
			row := display.Row{Cells: append(cells[:3:3],
				describeHolder(holder), heldFor(holder), expiresIn(holder), strconv.Itoa(holder.Nodes), holder.Label)}
			if holder.Broken {
				row.Style = display.Warning
			}
			rows = append(rows, row)
		}
	}
	screen.Table([]string{"NAME", "MODE", "WAITING", "HOLDER", "HELD", "EXPIRES", "NODES", "LABEL"}, rows)
	return screen.Err()
}

func describeMode(lock redlock.Status) string {
	if lock.Mode == redlock.Permit {
		taken := 0
		for _, holder := range lock.Holders {
			taken += holder.Weight
		}
		return fmt.Sprintf("%v %d/%d", lock.Mode, taken, lock.Permits)
	}
	return lock.Mode.String()
}

func describeHolder(holder redlock.Holder) string {
	who := fmt.Sprintf("%s pid %d", holder.Host, holder.PID)
	if holder.Weight > 1 {
		who += fmt.Sprintf(" (%d permits)", holder.Weight)
	}
	switch {
	case holder.Broken:
		return who + " (broken)"
	case holder.Foreign:
		return "a foreign client"
	default:
		return who
	}
}

func heldFor(holder redlock.Holder) string {
	if holder.Since.IsZero() {
		return ""
	}
	// The holder's clock may be ahead of ours.
	return max(time.Since(holder.Since), 0).Round(time.Second).String()
}

func expiresIn(holder redlock.Holder) string {
	if holder.Remaining < 0 {
		return "never"
	}
	return display.Duration(holder.Remaining)
}
