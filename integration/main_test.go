package integration_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/goredlock/go-redlock/integration/servers"
)

// healthy serves the tests that harm no node.
var healthy servers.Fleet

func TestMain(m *testing.M) {
	run := func() error { return runTests(m) }
	if os.Getenv(workerVariable) != "" {
		run = runWorker
	}
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	if err := servers.SetParallelism(8, 5, 5); err != nil {
		return err
	}
	if healthy, err = servers.StartFleet(5); err != nil {
		return err
	}
	m.Run()
	return healthy.Close()
}
