//go:build unix

package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
)

func TestEveryWayToNameTheNodesFindsTheSameLock(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	u.hold("x")
	a := healthy.Addrs()
	untidy := " REDIS://" + a[0] + " ,\r\n" + a[1] + "\t" + a[2] + ",\r\n"
	u.write("nodes", "# staging\n"+untidy)
	assert.Equal(t, outcome{status: 1}, u.with("REDLOCK_NODES="+untidy).run("run", "-n", "x", "--", "true"))
	for _, flags := range [][]string{{"--nodes", untidy}, {"--nodes-file", "nodes"}, {"--nodes", a[0], "--nodes", a[1] + "," + a[2]}} {
		output := u.with("REDLOCK_NODES=overridden:x").succeed(append(flags, "doctor", "--json")...)
		assert.Equal(t, 3, decode[healthDocument](t, output).Voting, flags)
	}
}

func TestPasswordsWorkOutsideTheCommandLine(t *testing.T) {
	t.Parallel()
	const password = "p@ss, w/rd#1"
	u := newUser(t, servers.NewFleet(t, 1, servers.WithPassword(password), servers.WithUser("app", "other", "~*", "&*", "+@all")))
	u.with("REDLOCK_PASSWORD="+password).succeed("run", "x", "--", "true")
	for _, text := range []string{password, password + "\n", "\uFEFF" + password + "\r\n", "\n" + password + " \n\t\n"} {
		u.write("password", text)
		u.with("REDLOCK_PASSWORD=wrong").succeed("run", "--password-file", "password", "x", "--", "true")
	}
	u.with("REDLOCK_PASSWORD=other").succeed("run", "--user", "app", "x", "--", "true")

	result := u.with("REDLOCK_PASSWORD=hunter2").run("run", "x", "--", "true")
	assert.Equal(t, 69, result.status)
	assert.Contains(t, result.stderr, "WRONGPASS")
	assert.NotContains(t, result.stderr, "hunter2")
	assert.Contains(t, u.run("doctor").stdout, "--password-file", "the remedy")
}

func TestUnusableFilesAreRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	for _, c := range []struct{ flag, text, cause string }{
		{"--nodes-file", " \n", "empty"},
		{"--nodes-file", "\xff\xfea\x00:\x001\x00", "save it as UTF-8"},
		{"--nodes-file", "\nRedis lock nodes\na:1\n", "line 2 "},
		{"--password-file", "user\npassword\n", "several lines"},
		{"--password-file", strings.Repeat("x", 2<<20), "longer than"},
	} {
		u.write("file", c.text)
		result := u.run("doctor", c.flag, "file")
		assert.Equal(t, 64, result.status, c.cause)
		assert.Regexp(t, c.flag+": .*"+c.cause, result.stderr)
	}
}

func TestNoMistakeShowsAPassword(t *testing.T) {
	t.Parallel()
	u := newUser(t, healthy)
	url := "redis://:hunter2@" + healthy[0].Addr()
	for _, args := range []string{
		"doctor --nodes " + url,
		"doctor --nodes " + strings.Replace(url, "hunter2", "hunter2/x", 1),
		"doctor --nodes " + strings.Replace(url, "hunter2", "hunter2,hunter2", 1),
		"doctor --nodes " + url + " " + url,
		"doctor --nodes-file " + url,
		"doctor -nodes=" + url,
		"doctor --password-file hunter2",
		"doctor --password=hunter2",
		url,
	} {
		result := u.run(strings.Fields(args)...)
		assert.NotZero(t, result.status, args)
		assert.NotContains(t, result.stdout+result.stderr, "hunter2", args)
	}
	assert.NotContains(t, u.with("REDLOCK_NODES="+url, "REDLOCK_PASSWORD=hunter2").succeed("--help"), "hunter2")
}

func TestTLSWithAPrivateAuthorityAndAClientCertificate(t *testing.T) {
	t.Parallel()
	authority := servers.NewAuthority(t)
	u := newUser(t, servers.NewFleet(t, 1, servers.WithMutualTLS(authority)))
	u.write("ca", string(authority.RootPEM))
	u.write("cert", string(authority.CertPEM))
	u.write("key", string(authority.KeyPEM))
	u.write("both", string(authority.CertPEM)+string(authority.KeyPEM))
	for flags, status := range map[string]int{
		"--tls-ca ca --tls-cert cert --tls-key key": 0,
		"--tls-ca ca --tls-cert both":               0,
		"--tls-ca ca":                               69,
		"--tls-cert both":                           69,
		"--tls-ca key":                              64,
		"--tls-ca ca --tls-key key":                 64,
	} {
		result := u.script("redlock run -n x " + flags + " -- true")
		assert.Equal(t, status, result.status, "%s: %+v", flags, result)
	}
}

func TestANodeThatHidesItsUptimeVotesOnlyUnderTheWaiver(t *testing.T) {
	t.Parallel()
	const waiver = "--unsafe-allow-unknown-uptime"
	u := newUser(t, servers.NewFleet(t, 1, servers.WithArgs("--rename-command", "INFO", "HIDDEN")))
	result := u.run("run", "x", "--", "true")
	assert.Equal(t, 69, result.status)
	assert.Contains(t, result.stderr, waiver)
	u.succeed("run", waiver, "x", "--", "true")
}

func TestALockOutlivesTheEvictionOfItsKeyUnlessThatIsWaived(t *testing.T) {
	t.Parallel()
	for flag, rivalStatus := range map[string]int{"--unsafe-allow-eviction=false": 1, "--unsafe-allow-eviction": 0} {
		u := newUser(t, servers.NewFleet(t, 1, evicting))
		// With these times, no renewal puts the key back.
		args := []string{"run", flag, "-n", "--ttl", "1h", "--guard-time", "1h", "x", "-c"}
		holder := u.start(append(args, untilTold)...)
		u.awaitReady()
		u.onEach(u.fleet, "DEL", u.prefix+"x")
		assert.Equal(t, outcome{status: rivalStatus}, u.run(append(args, "true")...), flag)
		u.write("done", "")
		holder.wait()
	}
}

func TestAPasswordFileIsReadAgainAtEachDial(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 1, servers.WithUser("app", "old", "~*", "&*", "+@all")))
	lease := u.hold("x")
	u.write("password", "old")
	waiter := u.start("run", "--user", "app", "--password-file", "password", "x", "true")
	u.awaitWaiter("x")
	u.write("password", "new")
	u.onEach(u.fleet, "ACL", "SETUSER", "app", "resetpass", ">new")
	u.onEach(u.fleet, "CLIENT", "KILL", "USER", "app")
	require.NoError(t, lease.Unlock(t.Context()))
	assert.Zero(t, waiter.wait().status)
	assert.Zero(t, u.script("echo new | redlock run --user app --password-file /dev/stdin x true").status, "a pipe is read once")
}

func TestPastedAddressesWorkAndKeepTheirOwnPassword(t *testing.T) {
	t.Parallel()
	u := newUser(t, servers.NewFleet(t, 1, servers.WithPassword("p+w/=")))
	address := u.fleet[0].Addr()
	for _, pasted := range []string{
		address + ",password=p+w/=,ssl=False,abortConnect=False",
		"redis://" + address + "?protocol=3&password=p+w/=",
		"redis-cli -h " + strings.Replace(address, ":", " -p ", 1) + " -a 'p+w/='",
	} {
		u.with("REDLOCK_NODES="+pasted, "REDLOCK_PASSWORD=wrong").succeed("run", "x", "true")
	}
}

func TestTheTLSAndPasswordFlagsReachAClusterAndDoctorWarnsOfASharedMaster(t *testing.T) {
	t.Parallel()
	authority := servers.NewAuthority(t)
	cluster := servers.NewCluster(t, servers.WithTLS(authority), servers.WithPassword("secret"))
	u := newUser(t, cluster.Masters).with("REDLOCK_NODES=redis+cluster://" + cluster.Addrs()[0])
	u.write("ca", string(authority.RootPEM))
	u.write("password", "secret")
	flags := []string{"--tls-ca", "ca", "--password-file", "password"}
	u.succeed(append(flags, "run", "x", "true")...)
	assert.NotContains(t, u.succeed(append(flags, "doctor")...), "same master")

	id, err := cluster.Masters[1].Do("CLUSTER", "MYID")
	require.NoError(t, err)
	u.onEach(cluster.Masters[:1], "FLUSHALL")
	u.onEach(servers.Fleet{cluster.Masters[1], cluster.Masters[0], cluster.Masters[2]}, "CLUSTER", "SETSLOT", 700, "NODE", id)
	u.await("the warning", func() bool { return strings.Contains(u.run(append(flags, "doctor")...).stdout, "same master") })
	assert.Contains(t, u.run(append(flags, "doctor", "--json")...).stdout, "shares_server_with")
}
