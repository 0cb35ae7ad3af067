package integration_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

// A meter counts the commands that a server runs for others, those inside scripts too.
type meter struct {
	t        *testing.T
	node     *servers.Server
	readings int
}

func (m *meter) read() (total int) {
	stats, err := m.node.Info("commandstats")
	require.NoError(m.t, err)
	for _, stat := range stats {
		var calls int
		_, err := fmt.Sscanf(stat, "calls=%d", &calls)
		require.NoError(m.t, err)
		total += calls
	}
	m.readings++
	return total - m.readings
}

// pass moves a clock on in steps too short for a timeout, and lets each exchange
// end before the next step. It returns the number of commands meanwhile.
func (m *meter) pass(host *clock.Fake, d time.Duration) int {
	const step = 500 * time.Millisecond
	first := m.read()
	last := first
	for range d / step {
		host.Advance(step)
		time.Sleep(time.Millisecond)
		for now := m.read(); now != last; now = m.read() {
			last = now
			time.Sleep(50 * time.Millisecond)
		}
	}
	return last - first
}

func TestAnIdleClientCostsANodeUnder15000CommandsADay(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]servers.Option{"plain": nil, "evicting": {cache("volatile-lru")}} {
		t.Run(name, func(t *testing.T) {
			const sample = 10 * time.Minute
			s, host := freshSite(t, 1, options...), clock.NewFake(1)
			unlock(t, lock(t, s.client(redlock.WithClock(host)).Mutex("job")))
			commands := &meter{t: t, node: s.nodes[0]}
			commands.pass(host, time.Minute) // A client stays active for a while after a vote.

			daily := commands.pass(host, sample) * int(24*time.Hour/sample)
			t.Log(daily, "commands a day")
			assert.Positive(t, daily, "the client does not go by this clock")
			assert.Less(t, daily, 15000)
		})
	}
}
