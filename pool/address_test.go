package pool

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tcp(address string, master login) target {
	return target{network: "tcp", addresses: []string{address}, master: master}
}

// wellFormed groups the spellings that must mean the same.
var wellFormed = []struct {
	name      string
	want      target
	spellings []string
}{
	{"cache:6379", tcp("cache:6379", login{}), []string{
		"cache", "cache:6379", "cache:", " CACHE:06379\n", "redis://cache", "REDIS://cache:6379/", "redis://cache/0",
		"valkey://cache?db=0", "redis://@cache", "redis://:@cache",
	}},
	{"10.0.0.1:7000/3", tcp("10.0.0.1:7000", login{db: 3}), []string{
		"10.0.0.1:7000/3", "redis://10.0.0.1:7000/3/", "redis://10.0.0.1:7000?db=3", "redis://10.0.0.1:7000/03",
	}},
	{"[::1]:6379", tcp("[::1]:6379", login{}), []string{"[::1]", "[0:0:0:0:0:0:0:1]:6379", "redis://[::0001]"}},
	{"[fe80::1%eth0]:6379", tcp("[fe80::1%eth0]:6379", login{}), []string{"redis://[FE80::1%25eth0]"}},
	{"cache:6379", tcp("cache:6379", login{password: "hunter2"}), []string{"redis://:hunter2@cache", "redis://hunter2@cache"}},
	{"cache:6379", tcp("cache:6379", login{user: "app", password: "hunter2@:/", tls: true}), []string{
		"rediss://app:hunter2%40%3A%2F@cache", "valkeys://app:hunter2@:%2f@cache",
	}},
	{"/run/redis.sock", target{network: "unix", addresses: []string{"/run/redis.sock"}}, []string{
		"/run/redis.sock", "unix:///run/redis.sock", "unix:///run/redis.sock?db=0",
	}},
	{
		"/run/redis.sock/2",
		target{network: "unix", addresses: []string{"/run/redis.sock"}, master: login{user: "app", password: "hunter2", db: 2}},
		[]string{"unix://app:hunter2@/run/redis.sock?db=2"},
	},
	{"main@a:26379", target{network: "tcp", addresses: []string{"b:26379", "a:26379"}, masterName: "main"}, []string{
		"redis+sentinel://b?master_name=main&addr=a", "valkey+sentinel://B:26379/0?addr=a:26379&addr=b&master_name=main",
	}},
	{
		"main@a:1/4",
		target{
			network: "tcp", addresses: []string{"a:1"}, masterName: "main",
			master: login{password: "hunter2", db: 4, tls: true}, sentinel: login{user: "watch", password: "hunter2too", tls: true},
		},
		[]string{"rediss+sentinel://:hunter2@a:1/4?master_name=main&sentinel_username=watch&sentinel_password=hunter2too"},
	},
	{
		"main@a:1",
		target{network: "tcp", addresses: []string{"a:1"}, masterName: "main", master: login{tls: true}, plainSentinels: true},
		[]string{"rediss+sentinel://a:1?master_name=main&sentinel_tls=false"},
	},
}

// malformed gives, for each address, the words that must name its fault.
var malformed = map[string]string{
	"":                                       "empty",
	" \t":                                    "empty",
	":6379":                                  "host name",
	"redis://":                               "host name",
	"redis://:hunter2@":                      "host name",
	"a,b":                                    "host name",
	"a:1,b:2":                                "one host",
	"::1":                                    "brackets",
	"[::1":                                   "brackets",
	"[10.0.0.1]":                             "brackets",
	"ca che":                                 "one host",
	"cache\x00":                              "one host",
	"cache:0":                                "port must be",
	"cache:65536":                            "port must be",
	"redis://app:hunter2":                    "one host",
	"hunter2@cache":                          "needs a scheme",
	"http://:hunter2@cache":                  "unknown scheme",
	"unix+sentinel:///run/redis.sock":        "unknown scheme",
	"redis://hunter2:@cache":                 "no password",
	"redis://:hunter2/x@cache":               "percent-encode",
	"redis://app:1/hunter2@cache":            "percent-encode",
	"redis://app:1#hunter2@cache":            "percent-encode",
	"redis://:hunter2%zz@cache":              "percent-encode",
	"redis://app:1?hunter2@cache":            "unknown or repeated",
	"redis://cache?password=hunter2":         "unknown or repeated",
	"redis://cache?master_name=main":         "unknown or repeated",
	"redis://cache?db=1&db=2":                "unknown or repeated",
	"redis://cache?db=%hunter2":              "malformed query",
	"redis://cache/1?db=1":                   "twice",
	"redis://cache/-1":                       "whole number",
	"redis://cache/hunter2":                  "whole number",
	"redis://cache/2147483648":               "whole number",
	"unix://":                                "absolute path",
	"unix://run/redis.sock":                  "absolute path",
	"unix:///run/%0A":                        "absolute path",
	"redis+sentinel://:hunter2@a":            "master_name",
	"redis+sentinel://a?master_name=%0D":     "master_name",
	"redis+sentinel://a?master_name=m&addr=": "host name",
	"redis+sentinel://a?master_name=m&addr=b:hunter2":            "host name",
	"redis+sentinel://a?master_name=m&sentinel_tls=hunter2":      "true or false",
	"redis+sentinel://a?master_name=m&sentinel_username=hunter2": "no password",
}

func TestEverySpellingOfAnAddressMeansTheSame(t *testing.T) {
	for _, form := range wellFormed {
		for _, address := range form.spellings {
			got, err := parseAddress(address)
			require.NoError(t, err, address)
			assert.Equal(t, form.want, got, address)
			assert.Equal(t, form.name, got.name(), address)
		}
	}
}

func TestAPrintedPoolShowsNoPassword(t *testing.T) {
	for _, form := range wellFormed {
		p, err := Open(form.spellings[0])
		require.NoError(t, err)
		assert.Equal(t, form.name, p.String())
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
			assert.NotContains(t, fmt.Sprintf(verb, []any{p, *p}), "hunter2")
		}
	}
}

func TestAMalformedAddressIsRefusedWithItsFaultAndWithoutItsText(t *testing.T) {
	for address, fault := range malformed {
		_, err := Open(address)
		if assert.ErrorContains(t, err, fault, address) {
			assert.NotContains(t, fmt.Sprintf("%v %#v", err, err), "hunter2")
		}
	}
	_, err := Open(strings.Repeat("a", maxAddressBytes+1))
	require.ErrorContains(t, err, "longer than")
}

func FuzzParseAddress(f *testing.F) {
	faults := map[string]bool{}
	for address := range malformed {
		f.Add(address)
		_, err := parseAddress(address)
		faults[err.Error()] = true
	}
	for _, form := range wellFormed {
		for _, address := range form.spellings {
			f.Add(address)
		}
	}
	f.Fuzz(func(t *testing.T, address string) {
		got, err := parseAddress(address)
		if err != nil {
			require.True(t, faults[err.Error()] || len(address) > maxAddressBytes, "not a fixed message: %v", err)
			return
		}
		name := got.name()
		require.False(t, strings.ContainsFunc(name, unicode.IsControl), "%q would break a log line", name)
		// A name has an IPv6 zone as dialers take it, which is not as URLs do.
		if got.network == "tcp" && got.masterName == "" && !strings.Contains(name, "%") {
			again, err := parseAddress(name)
			require.NoError(t, err)
			require.Equal(t, name, again.name())
		}
	})
}

func FuzzAnyEscapedPasswordSurvives(f *testing.F) {
	for _, password := range []string{"hunter2", "/?#%, @:", "\x00\r\n\xff", "pässword"} {
		f.Add(password)
	}
	f.Fuzz(func(t *testing.T, password string) {
		password = password[:min(len(password), maxAddressBytes/4)]
		got, err := parseAddress("redis://" + url.UserPassword("", password).String() + "@cache")
		require.NoError(t, err)
		require.Equal(t, tcp("cache:6379", login{password: password}), got)
	})
}
