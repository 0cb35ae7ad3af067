package pool

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http/httptest"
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
		"redis://cache?dial_timeout=3s&protocol=3&pool_size=10&client_name=a+b&max_retries=-1&skip_verify=false",
		"cache,abortConnect=False,ssl=false", "redis-cli -h cache", "valkey-cli -c -h cache -p 6379",
	}},
	{"10.0.0.1:7000/3", tcp("10.0.0.1:7000", login{db: 3}), []string{
		"10.0.0.1:7000/3", "redis://10.0.0.1:7000/3/", "redis://10.0.0.1:7000?db=3", "redis://10.0.0.1:7000/03",
	}},
	{"[::1]:6379", tcp("[::1]:6379", login{}), []string{"[::1]", "[0:0:0:0:0:0:0:1]:6379", "redis://[::0001]"}},
	{"[fe80::1%eth0]:6379", tcp("[fe80::1%eth0]:6379", login{}), []string{"redis://[FE80::1%25eth0]"}},
	{"cache:6379", tcp("cache:6379", login{password: "hunter2"}), []string{
		"redis://:hunter2@cache", "redis://hunter2@cache", "redis://cache?password=hunter2", "redis://:hunter2@cache?password=hunter2",
	}},
	{"cache:6380/2", tcp("cache:6380", login{user: "app", password: "hunter2+/=", db: 2, tls: true}), []string{
		"rediss://cache:6380/2?username=app&password=hunter2+/=", "redis://app@cache:6380/2?password=hunter2%2B/=&ssl=true",
		"rediss://app:hunter2+%2F=@cache:6380/2?ssl_cert_reqs=CERT_REQUIRED",
		"cache:6380,password=hunter2+/=,ssl=True,abortConnect=False,user=app,defaultDatabase=2",
		"cache, user=app, password=hunter2+/=, SSL=true, defaultDatabase=2,",
		"redis-cli --tls -h cache -p 6380 --user app -a 'hunter2+/=' -n 2", `redis-cli --tls -u "redis://app:hunter2+%2F=@cache:6380/2"`,
	}},
	{"cache:6379", target{network: "tcp", addresses: []string{"cache:6379"}, master: login{tls: true}, skipVerify: true}, []string{
		"rediss://cache?skip_verify=true", "rediss://cache?ssl_cert_reqs=none", "redis-cli -h cache --tls --insecure",
	}},
	{"cluster@a:6379", target{network: "tcp", addresses: []string{"b:7000", "a:6379"}, cluster: true}, []string{
		"redis+cluster://b:7000?addr=a", "valkey+cluster://B:7000/0?addr=a:6379&addr=b:7000&max_redirects=8&route_randomly=true",
	}},
	{
		"cluster@a:1",
		target{network: "tcp", addresses: []string{"a:1"}, cluster: true, master: login{user: "app", password: "hunter2", tls: true}},
		[]string{"rediss+cluster://app:hunter2@a:1", "redis+cluster://a:1?tls=1&username=app&password=hunter2"},
	},
	{
		"main@a:1/4",
		target{
			network: "tcp", addresses: []string{"a:1", "b:1"}, masterName: "main",
			master: login{user: "app", password: "hunter2", db: 4}, sentinel: login{password: "a+b c"},
		},
		[]string{
			"redis+sentinel://app:hunter2@a:1/4?master_name=main&addr=b:1&sentinel_password=a+b%20c",
			"redis://:a+b%20c@a:1/4?master_name=main&addr=b:1&username=app&password=hunter2",
		},
	},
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
	"a,b":                                    "one host",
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
	"redis://app:1?hunter2@cache":            "may be part of a password",
	"redis://app:1?hunter=2@cache":           "may be part of a password",
	"redis://cache?password=x&hunter=2":      "after the password",
	"redis://cache?master_name=":             "master_name",
	"redis://cache?db=1&db=2":                "db twice",
	"redis://:hunter2@cache?pasword=hunter2": "pasword is unknown",
	"redis://:hunter2@cache?password=other":  "keep one",
	"redis://cache?username=hunter2":         "no password",
	"redis://cache?sentinel_password=hunter2":                    "sentinel_password is for Sentinels",
	"redis://cache?addr=b:1":                                     "redis+cluster://",
	"redis://cache?protocol=3?ssl=true":                          "runs into the next",
	"redis://cache?protocol=3;ssl=true":                          "malformed query",
	"rediss://cache?ssl_ca_certs=/hunter2":                       "ssl_ca_certs is not supported",
	"rediss://cache?ssl=false":                                   "turns it off",
	"rediss://cache?skip_verify=hunter2":                         "skip_verify must be true or false",
	"rediss://cache?ssl_cert_reqs=hunter2":                       "required or none",
	"rediss://cache?ssl_cert_reqs=required&skip_verify=1":        "disagree",
	"redis://cache?ssl_cert_reqs=required":                       "rediss://",
	"rediss://cache#insecure":                                    "skip_verify=true",
	"cache:6380,password=x,hunter2,ssl=True":                     "rediss://:PASSWORD@host:6380",
	"cache:6380,password=hunter2,ssl=True,sslHost=x":             "sslHost is not supported",
	"redis-cli -h cache -a $hunter2":                             "variable",
	"redis-cli -h cache -a x hunter2":                            "not a flag",
	"redis-cli -h cache --cacert hunter2":                        "--cacert is not supported",
	"redis-cli -h cache -a":                                      "needs a value",
	"redis-cli -h cache -u redis://other":                        "twice",
	"redis+cluster://:hunter2@a/1":                               "only database 0",
	"redis+cluster://a:1,b:1":                                    "addr=host:port",
	"redis+cluster://a?master_name=m":                            "is for Sentinels",
	"redis+cluster+sentinel://a?master_name=m":                   "unknown scheme",
	"redis://cache?db=%hunter2":                                  "malformed query",
	"redis://cache/1?db=1":                                       "twice",
	"redis://cache/-1":                                           "whole number",
	"redis://cache/hunter2":                                      "whole number",
	"redis://cache/2147483648":                                   "whole number",
	"unix://":                                                    "absolute path",
	"unix://run/redis.sock":                                      "absolute path",
	"unix:///run/%0A":                                            "absolute path",
	"redis+sentinel://:hunter2@a":                                "master_name",
	"redis+sentinel://a?master_name=%0D":                         "master_name",
	"redis+sentinel://a?master_name=m&addr=":                     "host name",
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
			assert.NotContains(t, fmt.Sprintf("%v %#v", err, err), "hunter")
		}
	}
	_, err := Open(strings.Repeat("a", maxAddressBytes+1))
	require.ErrorContains(t, err, "longer than")
}

func TestSkippingCertificateChecksNeedsTLSAndNoAuthorities(t *testing.T) {
	_, err := Open("redis://cache?skip_verify=true")
	require.ErrorContains(t, err, "write rediss://")
	_, err = Open("rediss://cache?skip_verify=true", WithTLS(&tls.Config{RootCAs: x509.NewCertPool()}))
	require.ErrorContains(t, err, "authorities are given")

	shared := new(tls.Config)
	_, err = Open("redis://cache?skip_verify=true", WithTLS(shared))
	require.NoError(t, err)
	assert.False(t, shared.InsecureSkipVerify, "other nodes may use the same configuration")
}

func TestAClustersServerMayHaveACertificateForTheHostInTheURL(t *testing.T) {
	server := httptest.NewTLSServer(nil) // Its certificate is for example.com.
	defer server.Close()
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(server.Certificate())
	s := settings{tls: config, dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}}
	conn, err := s.clusterDialer("example.com:1", new(login).always)(t.Context(), "announced:1")
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	_, err = s.clusterDialer("other.test:1", new(login).always)(t.Context(), "announced:1")
	require.ErrorAs(t, err, new(x509.HostnameError))
}

func FuzzParseAddress(f *testing.F) {
	for address := range malformed {
		f.Add(address)
	}
	for _, form := range wellFormed {
		for _, address := range form.spellings {
			f.Add(address)
		}
	}
	f.Fuzz(func(t *testing.T, address string) {
		got, err := parseAddress(address)
		if err != nil {
			require.False(t, strings.ContainsFunc(err.Error(), unicode.IsControl), "%q would break a log line", err)
			return
		}
		name := got.name()
		require.False(t, strings.ContainsFunc(name, unicode.IsControl), "%q would break a log line", name)
		// A name has an IPv6 zone as dialers take it, which is not as URLs do.
		if got.network == "tcp" && got.masterName == "" && !got.cluster && !strings.Contains(name, "%") {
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
