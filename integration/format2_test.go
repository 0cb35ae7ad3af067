package integration_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// These tests spell out what format 2 adds, which every later release must go on reading.
// If one fails, mend the code and leave the literal alone.

const storedGeneration = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

func (s *site) listDigest() string {
	digest := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(s.nodes.Addrs())), "\n")))
	return fmt.Sprintf("%x", digest[:12])
}

// hash returns the first node's hash under a name.
func (s *site) hash(name string) map[string]string {
	s.t.Helper()
	fields, err := redis.StringMap(s.nodes[0].Do("HGETALL", s.key(name)))
	require.NoError(s.t, err)
	return fields
}

// storeRecord gives the only node a generation that has just begun, and a founding.
func (s *site) storeRecord(founders string, evicting bool) {
	s.t.Helper()
	node := s.nodes[0]
	s.do("HSET", s.key("~redlock:node"),
		"generation", storedGeneration, "born", time.Now().UnixMilli(), "cause", "no-record", "evicting", evicting,
		"run_id", info(s.t, node, "run_id"), "replid2", "",
		"founders:"+s.listDigest(), founders, "founding:"+s.listDigest(), "rl1:", "a later field", "is ignored")
	if evicting {
		s.do("HSET", s.key("~redlock:table"), "~redlock:generation", storedGeneration)
	}
}

func TestFormat2IsWhatANewRecordHolds(t *testing.T) {
	s := freshSite(t, 1)
	lock(t, s.client().Mutex("job"))
	record, list, runID := s.hash("~redlock:node"), s.listDigest(), info(t, s.nodes[0], "run_id")

	assert.Regexp(t, `^[\w-]{16,}$`, record["generation"])
	assert.Regexp(t, `^\d{13}$`, record["born"])
	assert.Regexp(t, "^"+list+` 1 10000 \d{13} \d{13}$`, record["notes"])
	assert.Subset(t, record, map[string]string{
		"run_id": runID, "replid2": "", "cause": "no-record", "evicting": "0",
		"founders:" + list: "rl2:" + record["generation"], "founding:" + list: "rl1:" + runID,
	})
	assert.Empty(t, s.hash("~redlock:table"))
}

func TestFormat2SaysWhyAGenerationBegan(t *testing.T) {
	s := freshSite(t, 1, cache("volatile-lru"))
	node := s.nodes[0]
	client := s.client()
	awaitRecord := func(want map[string]string) {
		t.Helper()
		awaitHealth(t, client, func(c *assert.CollectT, _ redlock.Health) { assert.Subset(c, s.hash("~redlock:node"), want) })
	}

	require.NoError(t, node.RestartFrom(snapshot(t, node)))
	awaitRecord(map[string]string{"cause": "restart", "run_id": info(t, node, "run_id")})
	demote(t, node)
	s.do("REPLICAOF", "NO", "ONE")
	awaitRecord(map[string]string{"cause": "fail-over", "replid2": info(t, node, "master_replid2")})
	s.do("DEL", s.key("~redlock:table"))
	awaitRecord(map[string]string{"cause": "eviction", "evicting": "1"})
	s.do("CONFIG", "SET", "maxmemory-policy", "noeviction")
	awaitRecord(map[string]string{"cause": "policy", "evicting": "0"})
}

func TestFormat2NamesTheGenerationThatWasGivenTheDoneMarks(t *testing.T) {
	s := freshSite(t, 3)
	lock(t, s.client(leastGuard).Mutex("job"))
	s.list("a").do("FLUSHALL")
	eventually(t, func(c *assert.CollectT) {
		record := s.hash("~redlock:node")
		assert.NotEmpty(c, record["generation"])
		assert.Equal(c, record["generation"], record["marks:"+s.listDigest()])
	})
}

func TestFormat2FoundersAreHonoured(t *testing.T) {
	t.Parallel()
	for founders, votes := range map[string]bool{"rl2:ANOTHER," + storedGeneration: true, "rl2:ANOTHER": false, "rl2:": false} {
		t.Run(founders, func(t *testing.T) {
			s := freshSite(t, 1)
			s.storeRecord(founders, false)
			client := s.open(s.nodes.URLs(), longGuard)
			if votes {
				lock(t, client.Mutex("job"))
			} else {
				awaitGuarded(t, client, 0)
			}
			assert.Equal(t, storedGeneration, s.hash("~redlock:node")["generation"], "the client did not recognise the record")
		})
	}
}

func TestFormat2NotesAreHonoured(t *testing.T) {
	const other, expired = "0123456789abcdef01234567", "fedcba9876543210fedcba98"
	s := freshSite(t, 1)
	client := s.client()
	s.do("HSET", s.key("~redlock:node"), "notes",
		other+" 5 60000 1700000000000 4102444800000\n"+expired+" 3 5000 1700000000000 1700000007000")

	awaitHealth(t, client, func(c *assert.CollectT, health redlock.Health) {
		assert.Equal(c, []redlock.OtherList{{ID: other, Size: 5, Shared: s.nodes.Addrs()}}, health.OtherLists)
		assert.Equal(c, []time.Duration{time.Minute}, health.OtherGuardTimes)
	})
}

func TestFormat2IsWhatANewTableHolds(t *testing.T) {
	s := freshSite(t, 1, cache("volatile-lru"))
	client := s.client(lasting)
	lease := lock(t, client.Mutex("job"))
	token := fence(t, lease)
	_, err := lease.OncePer(patiently(t), "job", 24*time.Hour, nothing)
	require.NoError(t, err)
	lock(t, client.RWMutex("doc").Reader())

	record, table := s.hash("~redlock:node"), s.hash("~redlock:table")
	assert.Equal(t, "1", record["evicting"])
	want := map[string]string{
		"~redlock:generation":     record["generation"],
		s.key("job"):              `\d{13} rl1:[\w-]{22}:\d{13}:\d+:[^:]*:`,
		s.key("doc"):              `\d{13} rl1:evicted`,
		s.key("job~redlock:done"): `\d{13} \d{8}00000`,
		s.key("~redlock:fence"):   fmt.Sprint("0 ", token),
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(table)))
	for field, pattern := range want {
		assert.Regexp(t, "^"+pattern+"$", table[field], field)
	}
	assert.EqualValues(t, -1, command(t, s.nodes[0], "PTTL", s.key("~redlock:table")))
}

func TestFormat2TableIsHonoured(t *testing.T) {
	s := freshSite(t, 1, cache("volatile-lru"))
	s.storeRecord("rl2:"+storedGeneration, true)
	s.do("HSET", s.key("~redlock:table"),
		s.key("job"), "4102444800000 "+storedValue,
		s.key("expired"), "1700000000000 "+storedValue,
		s.key("doc"), "4102444800000 rl1:evicted",
		s.key("report~redlock:done"), "4102444800000 4102444800000",
		s.key("~redlock:fence"), "0 8000000000000001")
	client := s.client(longGuard)

	requireTaken(t, client.Mutex("job"))
	s.assertCopies("job", storedValue)
	requireTaken(t, client.RWMutex("doc").Reader())
	assert.Equal(t, int64(8000000000000002), fence(t, tryLock(t, client.Mutex("expired"))))
	ran, err := client.OncePer(patiently(t), "report", 24*time.Hour, nothing)
	require.ErrorIs(t, err, redlock.ErrClock, "the mark is from the future")
	assert.False(t, ran)
}
