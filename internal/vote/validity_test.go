package vote

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const longestTTL = 366 * 24 * time.Hour

// eachSetting draws durations of every magnitude, from a fixed seed.
func eachSetting(check func(guard, ttl time.Duration, factor float64)) {
	random := rand.New(rand.NewPCG(3, 4))
	duration := func() time.Duration {
		return time.Duration(random.Int64N(int64(longestTTL))>>random.IntN(34)).Truncate(time.Millisecond) + 3*time.Millisecond
	}
	for range 10_000 {
		check(duration(), duration(), float64(random.IntN(400))/1000)
	}
}

// onSlowerClock returns how much passes on a clock that is slower by the factor, while d does on ours.
func onSlowerClock(d time.Duration, factor float64) time.Duration {
	return time.Duration(float64(d) / (1 + factor))
}

func TestValidityIsTheTTLLessItsDrift(t *testing.T) {
	assert.Equal(t, 9898*time.Millisecond, Validity(10*time.Second, 0.01))
	assert.Equal(t, 9998*time.Millisecond, Validity(10*time.Second, 0))
	assert.Positive(t, Validity(3*time.Millisecond, 0.01))
	assert.Negative(t, Validity(2*time.Millisecond, 0.01))
}

func TestAgeToGrantFollowsTheLongestWait(t *testing.T) {
	assert.Equal(t, 30302*time.Millisecond, AgeToGrant(max(30*time.Second, 10*time.Second), 0.01), "the guard time")
	assert.Equal(t, 60602*time.Millisecond, AgeToGrant(max(30*time.Second, time.Minute), 0.01), "the TTL")
	assert.Equal(t, 2022*time.Millisecond, AgeToGrant(max(0, time.Second), 0.01), "the vote limit")
}

func TestALeaseEndsBeforeItsKeyExpiresOnAFasterNode(t *testing.T) {
	eachSetting(func(_, ttl time.Duration, factor float64) {
		// A node rounds the time of the SET down to a millisecond.
		require.Less(t, Validity(ttl, factor), onSlowerClock(ttl-time.Millisecond, factor), "TTL %v, factor %v", ttl, factor)
	})
}

func TestARestartedNodeOutwaitsWhatItForgot(t *testing.T) {
	eachSetting(func(guard, ttl time.Duration, factor float64) {
		require.Greater(t, onSlowerClock(AgeToGrant(max(guard, ttl), factor), factor), max(guard, ttl), "guard %v, TTL %v, factor %v", guard, ttl, factor)
		require.Greater(t, onSlowerClock(AgeToRenew(factor), factor), Limit, "factor %v", factor)
		require.GreaterOrEqual(t, AgeToGrant(max(guard, ttl), factor), AgeToRenew(factor), "a node may renew what it grants")
	})
}
