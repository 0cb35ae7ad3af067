package cluster_test

import (
	"flag"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/contest"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

var fullCoverage = flag.String("full-coverage", "yes", "cluster-require-full-coverage, where a master fails")

// A trial is a cluster on which processes contend, and one lease is held, while its first shard suffers.
type trial struct {
	*testing.T
	cluster         *servers.Cluster
	master, replica *servers.Server
	holder          *redlock.Client
	held            *redlock.Lease
	workers         []*worker
	began           time.Time
}

func newTrial(t *testing.T, options ...servers.Option) *trial {
	cluster := servers.NewCluster(t, append(options, servers.WithArgs("--cluster-require-full-coverage", *fullCoverage))...)
	tr := &trial{T: t, cluster: cluster, master: cluster.Masters[0], replica: cluster.Replicas[0]}
	tr.holder = ready(t, cluster.URL(), "")
	tr.held = lock(t, tr.holder.Mutex(heldName))
	// One worker was told only of the master that suffers.
	for _, url := range []string{cluster.URL(), seededBy(tr.master), seededBy(cluster.Replicas[1])} {
		tr.workers = append(tr.workers, startWorker(t, url))
	}
	tr.awaitTurns()
	tr.began = time.Now()
	return tr
}

func (tr *trial) awaitTurns() {
	now := time.Now()
	for _, w := range tr.workers {
		w.awaitTurns(tr.T, now)
	}
}

// awaitRole waits until a member calls itself a "master" or a "slave".
func (tr *trial) awaitRole(member *servers.Server, role string) {
	eventually(tr.T, func(t require.TestingT) {
		info, err := member.Info("replication")
		require.NoError(t, err)
		require.Equal(t, role, info["role"])
	})
}

// awaitRecovery waits until the held lease is renewed on the first slot's new master, and that slot votes.
func (tr *trial) awaitRecovery(heir *servers.Server) {
	last := int64(math.MaxInt64)
	eventually(tr.T, func(t require.TestingT) {
		before := last
		last = do(t, heir, "PTTL", tags[0]+heldName).(int64)
		require.Greater(t, last, before)
	})
	awaitVotes(tr.T, tr.holder)
}

// judge ends the trial.
func (tr *trial) judge() {
	tr.awaitTurns()
	ended := time.Now()
	var record contest.Record
	for _, w := range tr.workers {
		w.stop()
		record = append(record, w.record...)
	}
	verdict := record.Judge()
	tr.Logf("%+v; longest pauses: %v", verdict, longestPauses(record, tr.began, ended))
	assert.Zero(tr, verdict.Overlaps, "overlaps")
	assert.Zero(tr, verdict.StaleTokens, "stale tokens")
	assert.Zero(tr, verdict.Repeats, "repeats")
	assert.Empty(tr, record.Of("rival"), "turns at the held lock")
	require.NoError(tr, tr.held.Extend(patiently(tr.T)), "the held lease")
	unlock(tr.T, tr.held)
}

func longestPauses(record contest.Record, from, to time.Time) map[string]time.Duration {
	pauses := map[string]time.Duration{}
	for _, roles := range [][]string{{"mutex"}, {"fence"}, {"hand-over"}, {"writer", "reader"}, {"permit"}} {
		pauses[roles[0]] = record.Of(roles...).LongestPause(from, to).Round(time.Millisecond)
	}
	return pauses
}

func TestLocksHoldWhenAMasterIsKilled(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	require.NoError(t, tr.master.Kill())
	tr.awaitRole(tr.replica, "master")
	tr.awaitRecovery(tr.replica)
	tr.judge()
}

func TestLocksHoldWhenAMasterIsCutOffFromAllButItsClients(t *testing.T) {
	t.Parallel()
	tr := newTrial(t)
	bus := newBus(t, tr.cluster, tr.master)
	// It goes on taking writes until it misses the others, which is now never.
	do(t, tr.master, "CONFIG", "SET", "cluster-node-timeout", time.Hour.Milliseconds())
	do(t, tr.master, "ACL", "SETUSER", "default", "-psync", "-sync")
	do(t, tr.master, "CLIENT", "KILL", "TYPE", "replica")
	bus.cut()
	tr.awaitRole(tr.replica, "master")
	tr.awaitRecovery(tr.replica)

	// Even a newcomer that knows only the old master does not take its word.
	newcomer := ready(t, seededBy(tr.master), "")
	requireTaken(t, newcomer.Mutex(heldName))
	lock(t, newcomer.Mutex("late"))
	eventually(t, func(t require.TestingT) { require.EqualValues(t, 1, do(t, tr.replica, "EXISTS", tags[0]+"late")) })
	assert.Equal(t, "OK", do(t, tr.master, "SET", tags[0]+"late", "free here", "NX"))

	do(t, tr.master, "ACL", "SETUSER", "default", "+@all")
	bus.join(t)
	tr.awaitRole(tr.master, "slave")
	tr.judge()
}

func TestLocksHoldThroughAForcedFailOver(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, steady)
	do(t, tr.replica, "CLUSTER", "FAILOVER", "FORCE")
	tr.awaitRole(tr.master, "slave")
	tr.awaitRecovery(tr.replica)
	tr.judge()
}

func TestLocksHoldWhileAShardIsReshardedAway(t *testing.T) {
	t.Parallel()
	tr := newTrial(t, steady)
	move := slotMove{t, tr.cluster, tr.master, tr.cluster.Masters[1]}
	move.begin(slots[0])
	require.True(t, move.carry(slots[0]))
	time.Sleep(outlasting / 2) // The held lease is renewed while the slot is half moved.
	tr.awaitTurns()
	for more := true; more; {
		more = move.carry(slots[0])
	}
	move.finish(slots[0])

	var rest []int
	for slot := range 16384 / 3 {
		if slot != slots[0] {
			rest = append(rest, slot)
		}
	}
	for batch := range slices.Chunk(rest, 500) {
		move.begin(batch...)
		move.finish(batch...)
	}
	require.NoError(t, servers.Fleet{tr.master, tr.replica}.Each((*servers.Server).Kill))
	tr.awaitRecovery(move.to)
	tr.judge()
}
