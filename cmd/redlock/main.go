// Command redlock takes, inspects and breaks locks on a quorum of Redis masters.
// Run "redlock help" for its use.
package main

import (
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/supervisor"
)

func main() {
	supervisor.Init()
	root := newRoot()
	root.SetArgs(withDash(os.Args[1:]))
	cmd, err := root.ExecuteC()
	supervisor.Exit(report(cmd, err))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "redlock",
		Short: "Locks on a quorum of Redis masters",
		Long: `Take, inspect and break locks on a quorum of independent Redis masters.

Name the nodes with --nodes, --nodes-file or REDLOCK_NODES: host:port or URLs,
separated by commas, spaces or line ends. Give their password in
REDLOCK_PASSWORD or with --password-file, where ps does not show it.`,
		Example: `  export REDLOCK_NODES=10.0.0.1:6379,10.0.0.2:6379,10.0.0.3:6379
  redlock doctor
  redlock run -n backup -- ./backup.sh
  redlock status backup`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Declared here so that it does not take -v, which reads as --verbose.
	root.Flags().Bool("version", false, "print the version")
	nodes := new(connection)
	nodes.addFlags(root)
	root.AddCommand(newRun(nodes), newStatus(nodes), newBreak(nodes), newDoctor(nodes), newBench(nodes), newDemo(nodes))
	return root
}

func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
