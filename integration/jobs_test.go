package integration_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/redlock"
)

func TestThreeHostsRunAJobOncePerPeriod(t *testing.T) {
	const period, ticks = 2 * time.Second, 3
	s, ctx := sharedSite(t), patiently(t)
	hosts := []*redlock.Client{s.client(), s.client(), s.client()}
	// The last host comes after the job has ended, when a lock alone would let it run.
	lags := []time.Duration{5 * time.Millisecond, 10 * time.Millisecond, 200 * time.Millisecond}
	for range ticks {
		tick := time.Now().Truncate(period).Add(period)
		starts := together(t, len(hosts), func(i int) (start time.Time) {
			time.Sleep(time.Until(tick) + lags[i])
			ran, err := hosts[i].OncePer(ctx, "report", period, func(context.Context) error {
				start = time.Now()
				time.Sleep(50 * time.Millisecond)
				return nil
			})
			assert.Equal(t, !start.IsZero(), ran)
			assert.NoError(t, err)
			return start
		})
		starts = slices.DeleteFunc(starts, time.Time.IsZero)
		assert.NotEmpty(t, starts)
		// On a busy machine, a call may reach into the next period and run the job for that.
		slices.SortFunc(starts, time.Time.Compare)
		for earlier, start := range starts {
			assert.GreaterOrEqual(t, start.Sub(tick), time.Duration(earlier)*period, "two runs in one period")
		}
	}
}

func TestAJobThatFailsIsRunAgainInTheSamePeriod(t *testing.T) {
	const year = 365 * 24 * time.Hour
	s, failure := sharedSite(t), errors.New("disk full")
	_, err := s.client().OncePer(patiently(t), "report", year, func(context.Context) error { return failure })
	require.ErrorIs(t, err, failure)

	for _, want := range []bool{true, false} {
		ran, err := s.client().OncePer(patiently(t), "report", year, nothing)
		require.NoError(t, err)
		assert.Equal(t, want, ran)
	}
}

func TestADoneMarkSurvivesARollingRestart(t *testing.T) {
	const year = 365 * 24 * time.Hour
	t.Parallel()
	s := siteOn(t, servers.NewFleet(t, 3))
	client := s.client(quickGuard...)
	runs := func() bool {
		ran, err := s.ready(client).OncePer(patiently(t), "report", year, nothing)
		require.NoError(t, err)
		s.awaitCopies("report~redlock:done")
		return ran
	}
	require.True(t, runs())
	for i := range s.nodes {
		s.on(s.nodes[i : i+1]).restart()
		require.False(t, runs())
	}
}

// campaign runs for "chief" until it is told to resign, and reports each term's context.
func (s *site) campaign(label string) (terms <-chan context.Context, resign func()) {
	election := s.client().Election("chief", redlock.WithLabel(label), redlock.WithTTL(shortTTL))
	ctx, cancel := context.WithCancel(s.t.Context())
	elected := make(chan context.Context, 8)
	done := inBackground(func() error {
		return election.Run(ctx, func(term context.Context) error {
			elected <- term
			<-term.Done()
			return nil
		})
	})
	return elected, func() {
		cancel()
		require.NoError(s.t, receive(s.t, done))
	}
}

func TestALeaderIsSucceededAndCampaignsAgainAfterALoss(t *testing.T) {
	s := sharedSite(t)
	onlooker := s.client()
	leaders := make(chan string, 16)
	go func() {
		for leader, err := range onlooker.Election("chief").Watch(t.Context()) {
			if err == nil && leader != nil {
				leaders <- leader.Label
			}
		}
	}()

	annsTerms, _ := s.campaign("ann")
	term := receive(t, annsTerms)
	assert.Equal(t, "ann", receive(t, leaders))
	bobsTerms, bobResigns := s.campaign("bob")
	awaitWaiters(t, onlooker, "chief", 1)

	_, err := onlooker.Break(patiently(t), "chief")
	require.NoError(t, err)
	receive(t, bobsTerms)
	require.Error(t, term.Err(), "there are two leaders")
	require.ErrorIs(t, context.Cause(term), redlock.ErrLost)
	assert.Equal(t, "bob", receive(t, leaders))

	bobResigns()
	receive(t, annsTerms)
	assert.Equal(t, "ann", receive(t, leaders))
}
