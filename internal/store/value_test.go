package store

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	someID    = "AAAAAAAAAAAAAAAAAAAAAA"
	someValue = "rl1:" + someID + ":1700000000000:42:host:a:label"
)

var foreignValues = map[string]string{
	"nothing":               "",
	"another library's":     "c2VjcmV0IHRva2VuIQ==",
	"a later version":       "rl2:" + someID + ":1:2:host:",
	"a short id":            "rl1:AAAA:1:2:host:",
	"a missing field":       "rl1:" + someID + ":1:2:host",
	"no time":               "rl1:" + someID + "::2:host:",
	"a time out of range":   "rl1:" + someID + ":9223372036854775807:2:host:",
	"no pid":                "rl1:" + someID + ":1:two:host:",
	"no permit":             "# " + someValue,
	"a negative permit":     "#-1 " + someValue,
	"a padded permit":       "#01 " + someValue,
	"a permit out of range": "#2147483648 " + someValue,
	"broken twice":          Broken(Broken(someValue)),
}

func TestTheStoredFormOfAValueIsStable(t *testing.T) {
	value, ours := ParseValue("#7 rl1:!" + someID + ":1700000000000:42:host:a:label")
	require.True(t, ours)
	assert.Equal(t, Value{Permits: "7", Broken: true, ID: someID, Since: time.UnixMilli(1700000000000), Owner: Owner{42, "host", "a:label"}}, value)
}

func TestForeignValuesAreNotOurs(t *testing.T) {
	for name, text := range foreignValues {
		_, ours := ParseValue(text)
		assert.False(t, ours, name)
	}
}

func TestEachAttemptHasItsOwnValue(t *testing.T) {
	const attempts = 10_000
	seen := map[string]bool{}
	for range attempts {
		seen[NewValue("", time.Hour, Owner{})] = true
	}
	assert.Len(t, seen, attempts)
}

func FuzzValueRoundTrip(f *testing.F) {
	f.Add(uint32(0), int64(1700000000000000000), 42, "host", "")
	f.Add(uint32(1), int64(0), 0, "", "rl1:!")
	f.Add(uint32(100_000), int64(-1), -1, "::1", "#3 a:b\n\xff")
	f.Fuzz(func(t *testing.T, numberPlusOne uint32, since int64, pid int, host, label string) {
		var permits Numbers
		if numberPlusOne > 0 {
			permits = Consecutive(int(numberPlusOne-1), 1+len(label)%5, math.MaxInt32)
		}
		value, ours := ParseValue(NewValue(permits, time.Duration(since), Owner{pid, host, label}))
		require.True(t, ours)
		assert.Equal(t, Value{
			Permits: permits, ID: value.ID, Since: time.UnixMilli(since / 1e6), Owner: Owner{pid, strings.ReplaceAll(host, ":", "-"), label},
		}, value)
	})
}

func FuzzParseValue(f *testing.F) {
	for _, text := range foreignValues {
		f.Add(text)
	}
	for _, text := range []string{someValue, "#0 " + someValue, Broken(someValue), someValue + "rl1:!"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, ours := ParseValue(text)
		if !ours {
			require.Zero(t, value)
			return
		}
		require.LessOrEqual(t, value.Permits.Count(), MaxWeight)
		if value.Broken {
			require.Equal(t, text, Broken(Intact(text)))
			return
		}
		standIn, _ := ParseValue(Broken(text))
		value.Broken = true
		require.Equal(t, value, standIn)
		require.Equal(t, text, Intact(Broken(text)))
	})
}
