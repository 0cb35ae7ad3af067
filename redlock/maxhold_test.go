package redlock_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

// slowVote is well within the vote limit, and longer than briefHold allows.
const slowVote = 400 * time.Millisecond

var briefHold = redlock.WithMaxHold(slowVote / 2)

func TestAVoteThatOutlastsTheMaximumHoldIsAnErrorAndLeavesNoKey(t *testing.T) {
	for kind, locker := range lockKinds {
		t.Run(kind, func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				r.unlock(r.lock(c.Mutex("first use")))
				r.answerAfter(slowVote)
				lease, err := locker(c, "a", briefHold).TryLock(r.Context())
				require.Error(r, err)
				assert.Nil(r, lease)
				r.pass(slowVote)
				assert.Empty(r, r.copies("a"))
			})
		})
	}
}

func TestNoOtherCallGivesALeaseThatIsPastItsMaximumHold(t *testing.T) {
	for name, call := range map[string]func(*rig, *redlock.Client, string) (*redlock.Lease, error){
		"Lock": func(r *rig, c *redlock.Client, _ string) (*redlock.Lease, error) {
			return c.Mutex("a", briefHold).Lock(r.within(time.Minute))
		},
		"Resume": func(r *rig, c *redlock.Client, handOver string) (*redlock.Lease, error) {
			return c.Resume(r.Context(), handOver, briefHold)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				handOver := r.detach(c.Mutex("detached"))
				r.answerAfter(slowVote)
				if lease, err := call(r, c, handOver); err == nil { // A second vote may have been in time.
					assert.NoError(r, lease.Context().Err())
				}
				r.pass(slowVote)
			})
		})
	}
}
