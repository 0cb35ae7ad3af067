package trust

import (
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const masterInfo = "# Server\r\nredis_version:7.0.15\r\nredis_mode:standalone\r\nrun_id:abc\r\nuptime_in_seconds:61\r\n\r\n" +
	"maxmemory:0\r\nmaxmemory_policy:noeviction\r\nevicted_keys:0\r\nrole:master\r\n" +
	"master_replid2:0000000000000000000000000000000000000000\r\ncluster_enabled:0\r\n"

// infoWith returns a sound master's INFO, but for these space-separated fields.
func infoWith(fields string) string { return masterInfo + strings.ReplaceAll(fields, " ", "\r\n") }

var (
	strict      = Policy{}
	mayEvict    = Policy{AllowEviction: true}
	mayHideInfo = Policy{AllowUnknownUptime: true}
)

var setUps = []struct {
	fields string
	policy Policy
	// reason is part of why it is excluded, or empty for a node that votes.
	reason string
}{
	{"", strict, ""},
	{"redis_version:6.0.20", mayHideInfo, "least that works is 6.2"},
	{"redis_version:5.9.1", strict, "Redis 5.9.1"},
	{"redis_version:6.2.0", strict, ""},
	{"redis_version:10.0.0", strict, ""},
	{"role:slave", strict, "is a replica"},
	{"role:slave", Policy{AllowEviction: true, AllowUnknownUptime: true}, "is a replica"},
	{"maxmemory:1024 maxmemory_policy:volatile-ttl", strict, ""},
	{"run_id:", strict, "UnsafeAllowUnknownUptime"},
	{"run_id:0000", strict, "no run_id"},
	{"uptime_in_seconds:", strict, "no run_id or uptime"},
	{"uptime_in_seconds:-5", mayEvict, "no run_id or uptime"},
	{"uptime_in_seconds:99999999999999", strict, "no run_id or uptime"},
	{"run_id:", mayHideInfo, ""},
}

func TestInfoIsRead(t *testing.T) {
	assert.Equal(t, Info{Role: "master", Version: "7.0.15", RunID: "abc", uptime: time.Minute, mode: "standalone"}, parseInfo(masterInfo))
	assert.Equal(t, "valkey 9.1.0", parseInfo(infoWith("valkey_version:9.1.0")).Version)
}

func TestUptimeIsNeverOverstated(t *testing.T) {
	for seconds, want := range map[string]time.Duration{"0": 0, "1": 0, "2": time.Second, "4294967295": 4294967294 * time.Second} {
		assert.Equal(t, want, parseInfo(infoWith("uptime_in_seconds:"+seconds)).uptime, seconds)
	}
}

func TestANodeThatCouldForgetALockUnnoticedIsExcluded(t *testing.T) {
	for _, s := range setUps {
		if err := s.policy.exclusion(parseInfo(infoWith(s.fields))); s.reason == "" {
			assert.NoError(t, err, s.fields)
		} else {
			assert.ErrorContains(t, err, s.reason, s.fields)
		}
	}
}

func TestANodeThatDeniesInfoIsExcludedUnlessThatIsWaived(t *testing.T) {
	require.ErrorContains(t, strict.exclusion(Info{denied: redis.Error("NOPERM")}), "+info")
	assert.NoError(t, mayHideInfo.exclusion(Info{denied: redis.Error("NOPERM")}))
}

func TestABusyNodeDoesNotPassForOneThatDeniesInfo(t *testing.T) {
	for message, want := range map[redis.Error]bool{
		"NOPERM no permissions":             true,
		"ERR unknown command 'INFO'":        true,
		"ERR max number of clients reached": false,
		"BUSY running a script":             false,
		"NOAUTH Authentication required.":   false,
	} {
		assert.Equal(t, want, denied(message), message)
	}
}

func TestSentinelsAndClusterNodesServeNoLocks(t *testing.T) {
	for fields, want := range map[string]string{
		"redis_mode:sentinel":              "is a Sentinel",
		"redis_mode: server_mode:sentinel": "is a Sentinel",
		"redis_mode:cluster":               "cluster mode",
		"cluster_enabled:1":                "cluster mode",
	} {
		require.ErrorContains(t, parseInfo(infoWith(fields)).checkMode(), want, fields)
	}
	assert.NoError(t, parseInfo(masterInfo).checkMode())
}

func TestANodeMayEvictUnlessItSaysThatItNeverDoes(t *testing.T) {
	for fields, want := range map[string]bool{
		"": false, "maxmemory:1024": false, "maxmemory_policy:allkeys-lru": false, "maxmemory:": false,
		"maxmemory:1024 maxmemory_policy:volatile-ttl": true, "maxmemory:1024 maxmemory_policy:": true,
		"maxmemory: maxmemory_policy:volatile-lru": true, "maxmemory: maxmemory_policy:": true,
	} {
		assert.Equal(t, want, parseInfo(infoWith(fields)).MayEvict, fields)
	}
}

func FuzzParseInfo(f *testing.F) {
	f.Add("")
	f.Add("run_id\n:\n\xff")
	for _, s := range setUps {
		f.Add(infoWith(s.fields))
	}
	f.Fuzz(func(t *testing.T, text string) {
		info := parseInfo(text)
		require.GreaterOrEqual(t, info.uptime, time.Duration(0))
		require.Equal(t, info, parseInfo(strings.ReplaceAll(text, "\n", "\r\n")+"\nlater_field:1"))
		if strict.exclusion(info) == nil {
			require.NotEmpty(t, strings.Trim(info.RunID, "0"))
			require.Contains(t, text, "run_id:"+info.RunID)
			require.Contains(t, text, "uptime_in_seconds:")
		}
	})
}
