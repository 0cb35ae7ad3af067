package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

func TestTheCommandWorksOverTLSWithAPassword(t *testing.T) {
	t.Parallel()
	dir, authority := t.TempDir(), servers.NewAuthority(t)
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", dir, "./cmd/redlock")
	build.Dir = "../.."
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ca.pem"), authority.RootPEM, 0o600))
	cluster := servers.NewCluster(t, steady, servers.WithTLS(authority), servers.WithPassword("p@ss/word"))

	run := func(status int, args ...string) string {
		t.Helper()
		common := []string{"--tls-ca", "ca.pem", "--guard-time", outlasting.String()}
		cmd := exec.CommandContext(patiently(t), filepath.Join(dir, "redlock"), append(common, args...)...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "REDLOCK_NODES=" + cluster.URL()}
		output, _ := cmd.CombinedOutput()
		require.Equal(t, status, cmd.ProcessState.ExitCode(), "%v: %s", args, output)
		assert.NotContains(t, string(output), "p%40ss")
		return string(output)
	}
	report := run(0, "doctor", "--wait")
	assert.Contains(t, report, "1 more may fail")
	for _, slot := range slots {
		assert.Contains(t, report, fmt.Sprint("/slot", slot))
	}
	assert.Contains(t, run(7, "run", "backup", "--", "sh", "-c", "echo inside; exit 7"), "inside")

	nodes, err := pool.Open(cluster.URL(), pool.WithTLS(authority.MutualConfig()))
	require.NoError(t, err)
	client, err := redlock.New([]*pool.Pool{nodes}, timing...)
	require.NoError(t, err)
	defer client.Close()
	lease := lock(t, client.Mutex("backup", redlock.WithTTL(time.Hour), redlock.WithLabel("nightly")))
	run(1, "run", "-n", "backup", "--", "true")
	assert.Contains(t, run(0, "status", "backup"), "nightly")
	assert.Contains(t, run(0, "status"), "nightly")
	run(0, "break", "backup")
	assert.Contains(t, run(0, "status", "backup"), "(broken)")
	require.ErrorIs(t, lease.Extend(patiently(t)), redlock.ErrLost)
}
