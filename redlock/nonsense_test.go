package redlock_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

var (
	oddValues = []string{
		":0\r\n", ":-1\r\n", ":2\r\n", ":9223372036854775807\r\n", ":-9223372036854775808\r\n", "$-1\r\n", "*-1\r\n", "*0\r\n",
		"$0\r\n\r\n", "$1\r\n1\r\n", "$2\r\nOK\r\n", "$1\r\nx\r\n", "$8\r\nrl1:read\r\n", "$14\r\nrl1:permits:-1\r\n", "+QUEUED\r\n",
	}
	// noConsent has nothing that means yes, however it is nested.
	noConsent = slices.Concat(oddValues, []string{
		"-ERR what\r\n", "-NOSCRIPT no\r\n", "?\r\n", ":x\r\n", "$9223372036854775807\r\n", "*9223372036854775807\r\n",
	})
	// falseConsent gets further into the code that reads a reply's details.
	falseConsent = slices.Concat(oddValues, slices.Repeat([]string{":1\r\n"}, len(oddValues)), []string{"+OK\r\n"})
)

// nonsense returns a source of replies made of these parts. Most have the outer shape of a script's.
func nonsense(seed uint64, parts []string) func() string {
	random := rand.New(rand.NewPCG(seed, 0))
	part := func() string { return parts[random.IntN(len(parts))] }
	next := func() string {
		switch fields := random.IntN(8); fields {
		case 0:
			return part()
		case 1:
			return "*1\r\n" + part()
		default:
			reply := fmt.Sprintf("*1\r\n*%d\r\n", fields)
			for range fields {
				reply += part()
			}
			return reply
		}
	}
	if seed%2 == 0 { // Nodes that agree make a quorum.
		reply := next()
		return func() string { return reply }
	}
	return next
}

// callEverything makes each call that reads a reply, each on nodes that have only just turned bad.
func callEverything(t *testing.T, seed uint64, parts []string, check func(call string, err error)) {
	withClient(t, func(r *rig, c *redlock.Client) {
		ctx := r.Context()
		held := func(name string) *redlock.Lease { return r.lock(c.Mutex(name, redlock.WithTTL(time.Hour))) }
		extended, fenced, marked, unlocked := held("extended"), held("fenced"), held("marked"), held("unlocked")
		handOver := r.detach(c.Mutex("detached", redlock.WithTTL(time.Hour)))
		for i, call := range []struct {
			name string
			// honest is how many replies come first, so as to reach a call's later steps.
			honest int
			run    func() error
		}{
			{"Mutex", 0, func() error { return r.try(c.Mutex("a")) }},
			{"Reader", 0, func() error { return r.try(c.RWMutex("b").Reader()) }},
			{"Semaphore", 0, func() error { return r.try(c.Semaphore("c", 3)) }},
			{"Lock", 0, func() error { return errorOf(c.MultiMutex([]string{"d", "e"}).Lock(r.within(100 * time.Millisecond))) }},
			{"Extend", 0, func() error { return extended.Extend(ctx) }},
			{"Fence", 0, func() error { return errorOf(fenced.Fence(ctx)) }},
			{"OncePer", 0, func() error { return errorOf(marked.OncePer(ctx, "marked", time.Hour, idle)) }},
			{"Unlock", 0, func() error { return unlocked.Unlock(ctx) }},
			{"Resume", 0, func() error { return errorOf(c.Resume(ctx, handOver)) }},
			{"Leader", 0, func() error { return errorOf(c.Election("marked").Leader(ctx)) }},
			{"List", 0, func() error { return errorOf(c.List(r.within(time.Second), "")) }},
			{"Break", 0, func() error { return errorOf(c.Break(ctx, "marked")) }},
			{"List's scan", 3, func() error { return errorOf(c.List(r.within(time.Second), "")) }},
			{"Break's swap", 5, func() error { return errorOf(c.Break(ctx, "fenced")) }},
			{"UnsafeDelete", 0, func() error { return errorOf(c.UnsafeDelete(ctx, "marked")) }},
		} {
			r.forgeReplies(call.honest, nonsense(seed<<8+uint64(i)<<1+seed%2, parts))
			check(call.name, call.run())
			r.forgeReplies(0, nil)
			r.pass(500 * time.Millisecond)
		}
	})
}

func forSeeds(t *testing.T, test func(t *testing.T, seed uint64)) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, seed) })
	}
}

func TestNonsenseFromTheNodesIsAnErrorAndNeverAGrant(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64) {
		callEverything(t, seed, noConsent, func(call string, err error) { assert.Error(t, err, call) })
	})
}

func TestAYesWithNonsenseForDetailsCausesNoPanic(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64) {
		callEverything(t, seed, falseConsent, func(call string, err error) {
			if err != nil {
				assert.Regexp(t, `^redlock: [^\n]*$`, err.Error(), call)
			}
		})
	})
}

func TestNodesThatTalkNonsenseFromTheStartGetNoVote(t *testing.T) {
	forSeeds(t, func(t *testing.T, seed uint64) {
		withRig(t, func(r *rig) {
			r.forgeReplies(0, nonsense(seed, falseConsent))
			c := r.client()
			assertOnly(r.T, r.try(c.Mutex("a")), redlock.ErrNoQuorum)
			health, err := c.Health(r.Context())
			require.NoError(r, err)
			assert.Equal(r, -3, health.Spare)
		})
	})
}
