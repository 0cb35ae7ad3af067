package servers

import (
	"flag"
	"io"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// mostContainers is about what a laptop bears.
const mostContainers = 21

// SetParallelism is for TestMain, in a package whose tests share some servers and may each start more.
// Such tests mostly wait, so more fit at once than there are cores. The command line overrides this.
func SetParallelism(tests, shared, each int) error {
	backend, err := chosenBackend()
	if err != nil {
		return err
	}
	if _, containers := backend.(*dockerBackend); containers {
		tests = min(tests, (mostContainers-shared)/each)
	}
	return flag.Set("test.parallel", strconv.Itoa(tests))
}

// New is [Start] for the length of a test.
func New(tb testing.TB, opts ...Option) *Server {
	tb.Helper()
	s, err := Start(opts...)
	closeAfter(tb, s, err)
	return s
}

// NewFleet is [StartFleet] for the length of a test.
func NewFleet(tb testing.TB, n int, opts ...Option) Fleet {
	tb.Helper()
	fleet, err := StartFleet(n, opts...)
	closeAfter(tb, fleet, err)
	return fleet
}

// NewReservedFleet is [ReserveFleet] for the length of a test.
func NewReservedFleet(tb testing.TB, n int, opts ...Option) Fleet {
	tb.Helper()
	fleet, err := ReserveFleet(n, opts...)
	closeAfter(tb, fleet, err)
	return fleet
}

// NewSentinelGroup is [StartSentinelGroup] for the length of a test.
func NewSentinelGroup(tb testing.TB, opts ...Option) *SentinelGroup {
	tb.Helper()
	group, err := StartSentinelGroup(opts...)
	closeAfter(tb, group, err)
	return group
}

// NewCluster is [StartCluster] for the length of a test.
func NewCluster(tb testing.TB, opts ...Option) *Cluster {
	tb.Helper()
	cluster, err := StartCluster(opts...)
	closeAfter(tb, cluster, err)
	return cluster
}

// NewAuthority is [GenerateAuthority] for a test.
func NewAuthority(tb testing.TB) *Authority {
	tb.Helper()
	authority, err := GenerateAuthority()
	require.NoError(tb, err)
	return authority
}

func closeAfter(tb testing.TB, started io.Closer, err error) {
	tb.Helper()
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, started.Close()) })
}
