package integration_test

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

// These tests spell out format 1, which every later release must go on reading.
// If one fails, mend the code and leave the literal alone.

const (
	storedValue  = "rl1:AAECAwQFBgcICQoLDA0ODw:1700000000123:4242:web-1:nightly: run 7"
	storedBroken = "rl1:!AAECAwQFBgcICQoLDA0ODw:1700000000123:4242:web-1:nightly: run 7"
	inYear2100   = 4102444800000
)

func assertStoredHolder(t *testing.T, status redlock.Status, mode redlock.Mode, broken bool) {
	t.Helper()
	assert.Equal(t, mode, status.Mode)
	require.Len(t, status.Holders, 1)
	holder := status.Holders[0]
	assert.Greater(t, holder.Remaining, 50*time.Minute)
	weight := 0
	if mode == redlock.Permit {
		weight = 1
	}
	assert.Equal(t, redlock.Holder{
		Host: "web-1", PID: 4242, Label: "nightly: run 7", Since: time.UnixMilli(1700000000123),
		Remaining: holder.Remaining, Weight: weight, Nodes: 5, Broken: broken,
	}, holder)
}

func TestFormat1MutexIsHonoured(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	s.do("SET", s.prefix+"job", storedValue, "PX", 3600000)
	requireTaken(t, client.Mutex("job"))
	assertStoredHolder(t, inspect(t, client, "job"), redlock.Exclusive, false)

	_, err := client.Break(patiently(t), "job")
	require.NoError(t, err)
	s.assertCopies("job", storedBroken)
	assertStoredHolder(t, inspect(t, client, "job"), redlock.Exclusive, true)
}

func TestFormat1IsWhatANewLockWrites(t *testing.T) {
	s := sharedSite(t)
	lock(t, s.client().Mutex("job", redlock.WithLabel("a:label")))
	assert.Regexp(t, `^rl1:[\w-]{22}:\d{13}:\d+:[^:]*:a:label$`, s.awaitCopies("job"))
}

func TestFormat1ReaderIsHonoured(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	s.do("ZADD", s.prefix+"doc", 0, "rl1:read", inYear2100, storedValue)
	assertStoredHolder(t, inspect(t, client, "doc"), redlock.Read, false)

	unlock(t, tryLock(t, client.RWMutex("doc").Reader()))
	requireTaken(t, client.Mutex("doc"))
}

func TestFormat1PermitIsHonoured(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	s.do("ZADD", s.prefix+"api", 0, "rl1:permits:2", -2, "#1", inYear2100, "#1 "+storedValue)
	assertStoredHolder(t, inspect(t, client, "api"), redlock.Permit, false)

	tryLock(t, client.Semaphore("api", 2))
	assert.Contains(t, s.gather("ZRANGE", s.prefix+"api", 0, -1), "#0")
	requireTaken(t, client.Semaphore("api", 2))
}

func TestFormat1QueueIsHonoured(t *testing.T) {
	const ticket = "060a24181e4000ABCDEFGHIJKLMNOP"
	s := sharedSite(t)
	client, channel := s.client(), s.prefix+"~redlock:wake:ABCDEFGHIJKLMNOP"
	holder := lock(t, client.Mutex("job"))
	s.awaitCopies("job")
	s.do("ZADD", s.prefix+"job~redlock:queue", 0, ticket+" 4102444800000 3 x "+channel)
	assert.Equal(t, 3, inspect(t, client, "job").Waiters)

	seen := newMonitor(t, s.nodes[0])
	unlock(t, holder)
	seen.until(fmt.Sprintf(`"SET" %q "rl1:reserved"`, s.prefix+"job"))
	seen.until(fmt.Sprintf(`"PUBLISH" %q %q`, channel, ticket))
	requireTaken(t, client.RWMutex("job").Reader())
}

func TestFormat1FencingCounterIsHonoured(t *testing.T) {
	s := sharedSite(t)
	s.do("SET", s.prefix+"~redlock:fence", "8000000000000001")
	assert.Equal(t, int64(8000000000000002), fence(t, lock(t, s.client().Mutex("job"))))
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, "8000000000000002", s.awaitCopies("~redlock:fence")) })
}

func TestFormat1DoneMarkIsHonoured(t *testing.T) {
	s := sharedSite(t)
	client := s.client()
	for name, want := range map[string]struct {
		mark string
		runs bool
		err  error
	}{
		"past": {"1699920000000", true, nil}, "future": {"4102444800000", false, redlock.ErrClock},
		"present": {fmt.Sprint(time.Now().Truncate(24 * time.Hour).UnixMilli()), false, nil},
	} {
		s.do("SET", s.prefix+name+"~redlock:done", want.mark, "PX", 3600000)
		ran, err := client.OncePer(patiently(t), name, 24*time.Hour, nothing)
		require.ErrorIs(t, err, want.err)
		assert.Equal(t, want.runs, ran, name)
	}
	assert.Regexp(t, `^\d{8}00000$`, s.awaitCopies("past~redlock:done"))
}

func TestFormat1HandOverIsHonoured(t *testing.T) {
	const handOver = "rl1:kind=x&names=a%2F1~redlock%3Ab+2&prefix=app%3A&ttl=3600000" +
		"&value=rl1%3AAAECAwQFBgcICQoLDA0ODw%3A1700000000123%3A4242%3Aweb-1%3Anightly%3A+run+7"
	s := ownSite(t)
	s.prefix = "app:"
	s.do("SET", "app:a/1", storedValue, "PX", 3600000)
	s.do("SET", "app:b 2", storedValue, "PX", 3600000)

	lease, err := s.client(longGuard).Resume(patiently(t), handOver)
	require.NoError(t, err)
	assert.Greater(t, time.Until(lease.Until()), 50*time.Minute)
	s.awaitCopies("a/1~redlock:resumed:AAECAwQFBgcICQoLDA0ODw")
	unlock(t, lease)
	s.awaitNoKeys()
}

func TestFormat1FoundingIsHonoured(t *testing.T) {
	s := sharedSite(t)
	digest := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(s.nodes.Addrs())), "\n")))
	founding := fmt.Sprintf("rl1:%s,%s,%s", info(t, s.nodes[0], "run_id"), info(t, s.nodes[1], "run_id"), info(t, s.nodes[2], "run_id"))
	s.do("HSET", s.prefix+"~redlock:node", fmt.Sprintf("founding:%x", digest[:12]), founding)

	client := s.open(s.nodes.URLs(), redlock.WithGuardTime(24*time.Hour))
	awaitGuarded(t, client, 3, 4)
	awaitVoters(t, client, 3)
}

func TestFormat1IdentityStampIsHonoured(t *testing.T) {
	t.Parallel()
	s := siteOn(t, servers.NewFleet(t, 1))
	node := s.nodes[0]
	demote(t, node)
	command(t, node, "REPLICAOF", "NO", "ONE")
	// The stamp is ahead of the node's clock, so it is what keeps the node young.
	identity := info(t, node, "run_id") + ":" + info(t, node, "master_replid2") + ":"
	s.do("HSET", s.prefix+"~redlock:node", "identity", identity, "since", inYear2100)

	const guard = 4 * time.Second
	time.Sleep(guard + 2*time.Second) // Its uptime alone would now let it vote.
	awaitGuarded(t, s.open(s.nodes.URLs(), redlock.WithGuardTime(guard)), 0)
	since, err := redis.Int(node.Do("HGET", s.prefix+"~redlock:node", "since"))
	require.NoError(t, err)
	assert.Equal(t, inYear2100, since, "the client did not recognise the identity")
}

func info(t *testing.T, node *servers.Server, field string) string {
	t.Helper()
	fields, err := node.Info("default")
	require.NoError(t, err)
	return fields[field]
}

func TestFormat1ResumeMarkIsHonoured(t *testing.T) {
	s := sharedSite(t)
	s.do("SET", s.prefix+"job", storedValue, "PX", 3600000)
	s.do("SET", s.prefix+"job~redlock:resumed:AAECAwQFBgcICQoLDA0ODw", "rl1:EBESExQVFhcYGRobHB0eHw:1700000000456:77:web-2:", "PX", 3600000)
	handOver := "rl1:kind=x&names=job&prefix=" + url.QueryEscape(s.prefix) + "&ttl=10000&value=" + url.QueryEscape(storedValue)

	_, err := s.client().Resume(patiently(t), handOver)
	require.ErrorIs(t, err, redlock.ErrLost)
	s.assertCopies("job", storedValue)
}
