package transport_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/transport"
)

// What a Sentinel may do other than name a master.
const (
	down     = "down"
	silent   = "silent"
	ignorant = "ignorant"
	// replaced is down, and the others know that another has taken its address.
	replaced = "replaced"
	// restarted names the old master, and knows no other Sentinel.
	restarted = "restarted"
)

// A deployment has the Sentinels s0, s1, ..., which all know each other, and the
// masters old and new, which answer anything with their name.
type deployment struct {
	servers map[string]dialer
	mu      sync.Mutex
	views   []string
}

func deploy(t *testing.T, views ...string) *deployment {
	d := &deployment{views: views, servers: map[string]dialer{"old:6379": always(t, "+old\r\n"), "new:6379": always(t, "+new\r\n")}}
	for i := range views {
		server := scripted(t, func(line string) string { return d.answer(i, line) })
		d.servers[fmt.Sprintf("s%d:26379", i)] = func(ctx context.Context, network, address string) (net.Conn, error) {
			if view := d.current()[i]; view == down || view == replaced {
				return nil, syscall.ECONNREFUSED
			}
			return server(ctx, network, address)
		}
	}
	// A Sentinel that was outvoted is still being asked when a test ends. This runs before the servers close.
	t.Cleanup(func() { time.Sleep(time.Minute) })
	return d
}

func (d *deployment) current() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.views
}

func (d *deployment) change(views ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.views = views
}

func (d *deployment) answer(sentinel int, line string) string {
	views := d.current()
	switch view := views[sentinel]; {
	case view == silent:
		return ""
	case view == ignorant:
		return "*-1\r\n"
	case line == "SENTINEL GET-MASTER-ADDR-BY-NAME main":
		return bulks(strings.Replace(view, restarted, "old", 1), "6379")
	case line == "SENTINEL MYID":
		return fmt.Sprintf("+id%d\r\n", sentinel)
	case line != "SENTINEL SENTINELS main":
		return "-ERR unexpected command\r\n"
	case view == restarted:
		return bulks()
	}
	others := []string{fmt.Sprintf("*%d\r\n", len(views)-1)}
	for i := range views {
		if port := "26379"; i != sentinel {
			if views[i] == replaced {
				port = "0"
			}
			others = append(others, bulks("ip", fmt.Sprintf("s%d", i), "port", port))
		}
	}
	return strings.Join(others, "")
}

func bulks(items ...string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "*%d\r\n", len(items))
	for _, item := range items {
		fmt.Fprintf(&text, "$%d\r\n%s\r\n", len(item), item)
	}
	return text.String()
}

func (d *deployment) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if server := d.servers[address]; server != nil {
		return server(ctx, network, address)
	}
	return nil, syscall.ECONNREFUSED
}

const firstSentinel = "redis+sentinel://s0?master_name=main"

func TestTheMasterIsWhoMostOfAllKnownSentinelsName(t *testing.T) {
	for _, c := range []struct{ listed, views, master, failure string }{
		{views: "old", master: "old"},
		{views: "old new new", master: "new"},
		{views: "old silent old", master: "old"},
		{views: "old old new new new", master: "new"},
		{listed: "&addr=s1", views: "down new new", master: "new"},
		{views: "old down down", failure: "no majority of the 3"},
		{views: "old new silent", failure: "no majority of the 3"},
		{views: "old old new new", failure: "no majority of the 4"},
		{listed: "&addr=alias", views: "old down down", failure: "no majority of the 3"},
		{listed: "&addr=gone1&addr=gone2", views: "old", failure: "no majority of the 3"},
		{views: "down", failure: "none names the master: connection refused"},
		{views: "silent", failure: "no answer in 1s"},
		{views: "ignorant", failure: `no master is called "main"`},
		{views: "gone", failure: "cannot reach the master"},
	} {
		t.Run(c.views+c.listed, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := deploy(t, strings.Fields(c.views)...)
				d.servers["alias:26379"] = d.servers["s0:26379"]
				conn, err := dialOnce(t, open(t, firstSentinel+c.listed, d.dial))
				if c.failure != "" {
					require.ErrorContains(t, err, c.failure)
					assert.False(t, transport.NotRunning(err), "a master may be running elsewhere")
					return
				}
				require.NoError(t, err)
				assert.Equal(t, c.master, conn.Do(t.Context(), command("PING")).Value)
			})
		})
	}
}

func TestALinkFollowsAFailOverThroughSentinelsThatItDiscovered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := deploy(t, "old", "old", "old")
		l := run(t, open(t, firstSentinel, d.dial), noCheck)
		d.change("new", "old", "old")
		time.Sleep(10 * time.Second)
		assert.Equal(t, "old", l.send(command("PING")).only(t).Value)

		d.change(silent, "new", "new")
		time.Sleep(2500 * time.Millisecond)
		assert.Equal(t, "new", l.send(command("PING")).only(t).Value)
		require.ErrorContains(t, l.changes.all()[1], "the master moved to new:6379")
	})
}

func TestARestartedSentinelThatKnowsNoOtherIsNoMajority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := deploy(t, "new", "new", "new")
		l := run(t, open(t, firstSentinel, d.dial), noCheck)
		d.change(restarted, silent, silent)
		time.Sleep(10 * time.Second)
		assert.Equal(t, "new", l.send(command("PING")).only(t).Value)
		_, err := l.Dial(t.Context())
		require.ErrorContains(t, err, "no majority of the 3")
	})
}

func TestAConfirmationLapsesWithoutAMajorityAndReturnsWithOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := deploy(t, "old", "old", "old")
		var lapsed journal[bool]
		run(t, open(t, firstSentinel, d.dial), func(_ context.Context, conn *transport.Conn) error {
			lapsed.add(clock.Real{}.Now().Reached(*conn.ConfirmedUntil))
			return nil
		})
		lapsedAfter := func(views ...string) bool {
			d.change(views...)
			time.Sleep(2 * transport.ConfirmationLife)
			checks := lapsed.all()
			return checks[len(checks)-1]
		}
		assert.False(t, lapsedAfter("old", "old", silent))
		assert.True(t, lapsedAfter("old", silent, silent))
		assert.False(t, lapsedAfter("old", silent, "old"))
	})
}

func TestSentinelsAndTheMasterGetTheirOwnCredentials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := deploy(t, "old")
		var logins journal[string]
		for _, address := range []string{"s0:26379", "old:6379"} {
			d.servers[address] = scripted(t, func(line string) string {
				if strings.HasPrefix(line, "SENTINEL") {
					return d.answer(0, line)
				}
				logins.add(address + " " + line)
				return "+OK\r\n"
			})
		}
		_, err := dialOnce(t, open(t, "redis+sentinel://app:one@s0/2?master_name=main&sentinel_password=two", d.dial))
		require.NoError(t, err)
		assert.Equal(t, []string{"s0:26379 AUTH two", "old:6379 AUTH app one", "old:6379 SELECT 2"}, logins.all())
	})
}

func TestNonsenseFromASentinelIsAnError(t *testing.T) {
	for _, question := range []string{"GET-MASTER-ADDR-BY-NAME", "MYID", "SENTINELS"} {
		for _, answer := range append([]string{":1\r\n", bulks("lonely"), "*1\r\n" + bulks("odd")}, nonsense...) {
			synctest.Test(t, func(t *testing.T) {
				d := deploy(t, "old")
				d.servers["s0:26379"] = scripted(t, func(line string) string {
					if strings.Fields(line)[1] == question {
						return answer
					}
					return d.answer(0, line)
				})
				_, err := dialOnce(t, open(t, firstSentinel, d.dial))
				require.ErrorContains(t, err, "none names the master", "%s: %q", question, answer)
			})
		}
	}
}

func TestDeadSentinelsAreNamedWithTheRemedyAndReplacedOnesDoNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := dialOnce(t, open(t, firstSentinel, deploy(t, "old", "old", "old", down, down, down).dial))
		for _, part := range []string{"s3:26379", "s4:26379", "s5:26379", "SENTINEL RESET main"} {
			require.ErrorContains(t, err, part)
		}
		_, err = dialOnce(t, open(t, firstSentinel, deploy(t, "old", "old", "old", replaced, replaced, replaced).dial))
		require.NoError(t, err)
	})
}
