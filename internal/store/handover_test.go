package store

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func handOver(kind Kind, value string, names ...string) HandOver {
	return HandOver{Prefix: "app:", Names: names, Kind: kind, Value: value, TTL: 10 * time.Second}
}

func padded(text string, length int) string { return text + strings.Repeat(" ", length-len(text)) }

var (
	mutexHandOver = handOver(Exclusive, someValue, "a")

	soundHandOvers = map[string]HandOver{
		"a mutex":           mutexHandOver,
		"several names":     handOver(Exclusive, someValue, "a&b=c", "\xff\n", "~"),
		"a read lock":       handOver(Read, someValue, "a"),
		"the last permit":   handOver(Permits(3), "#2 "+someValue, "a"),
		"the longest value": handOver(Exclusive, padded(someValue, MaxValueBytes), "a"),
	}

	damagedHandOvers = map[string]string{
		"nothing":                   "",
		"a later version":           "rl2:" + mutexHandOver.String()[4:],
		"cut short":                 mutexHandOver.String()[:70],
		"a bad escape":              mutexHandOver.String() + "&%",
		"no TTL":                    strings.Replace(mutexHandOver.String(), "ttl=", "ttl=x", 1),
		"an unknown kind":           handOver("y", someValue, "a").String(),
		"a foreign value":           handOver(Exclusive, "token", "a").String(),
		"a broken holder's value":   handOver(Exclusive, Broken(someValue), "a").String(),
		"too long a value":          handOver(Exclusive, padded(someValue, MaxValueBytes+1), "a").String(),
		"a mutex with a permit":     handOver(Exclusive, "#0 "+someValue, "a").String(),
		"a read lock with a permit": handOver(Read, "#0 "+someValue, "a").String(),
		"a read lock on two names":  handOver(Read, someValue, "a", "b").String(),
		"a permit without a permit": handOver(Permits(3), someValue, "a").String(),
		"a permit past the last":    handOver(Permits(3), "#3 "+someValue, "a").String(),
		"a permit on two names":     handOver(Permits(3), "#0 "+someValue, "a", "b").String(),
		"a limit spelled oddly":     handOver("rl1:permits:03", "#0 "+someValue, "a").String(),
	}
)

func TestTheTextOfAHandOverIsStable(t *testing.T) {
	assert.Equal(t, "rl1:kind=x&names=a&prefix=app%3A&ttl=10000&value=rl1%3A"+someID+"%3A1700000000000%3A42%3Ahost%3Aa%3Alabel", mutexHandOver.String())
}

func TestAHandOverSurvivesItsTextAndALineEnd(t *testing.T) {
	for name, want := range soundHandOvers {
		got, err := ParseHandOver(want.String() + "\r\n")
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestAHandOverTakesMoreNamesThanAURLQueryDoes(t *testing.T) {
	got, err := ParseHandOver(handOver(Exclusive, someValue, slices.Repeat([]string{"a"}, 20_000)...).String())
	require.NoError(t, err)
	assert.Len(t, got.Names, 20_000)
}

func TestADamagedHandOverIsRefusedWithoutQuotingIt(t *testing.T) {
	for name, text := range damagedHandOvers {
		_, err := ParseHandOver(text)
		require.Error(t, err, name)
		assert.NotContains(t, err.Error(), someID, name)
	}
}

func TestAHandOverPastTheLimitIsRefused(t *testing.T) {
	_, err := ParseHandOver(padded(mutexHandOver.String(), MaxHandOverBytes+1))
	assert.EqualError(t, err, "is too long")
}

func FuzzHandOverRoundTrip(f *testing.F) {
	f.Add("", "a", "b", "", uint32(3))
	f.Add("p;q ", "a~redlock", ":b", "ends in a space ", uint32(1<<32-1))
	f.Fuzz(func(t *testing.T, prefix, first, second, label string, ttl uint32) {
		want := HandOver{prefix, []string{first, second}, Exclusive, someValue + label, time.Duration(ttl) * time.Millisecond}
		if strings.Contains(first, Marker) || strings.Contains(second, Marker) || len(want.Value) > MaxValueBytes {
			t.Skip("no lock is like this")
		}
		got, err := ParseHandOver(want.String())
		require.NoError(t, err)
		assert.Equal(t, want, got)
	})
}

func FuzzParseHandOver(f *testing.F) {
	for _, h := range soundHandOvers {
		f.Add(h.String())
	}
	for _, text := range damagedHandOvers {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		h, err := ParseHandOver(text)
		if err != nil {
			require.Zero(t, h)
			return
		}
		require.NotEmpty(t, h.Names)
		require.LessOrEqual(t, len(h.Value), MaxValueBytes)
		again, err := ParseHandOver(h.String())
		require.NoError(t, err)
		require.Equal(t, h, again)
	})
}
