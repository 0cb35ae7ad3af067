package sim

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

var errJobFailed = errors.New("the job fails")

// A task is how one call goes about its job.
type task struct {
	length    time.Duration
	fails     bool
	namesTick bool
	// atEnd, if set, is the last thing that the job does.
	atEnd func()
}

// A oncePerFunc is the OncePer of a client or of a lease.
type oncePerFunc func(context.Context, string, time.Duration, func(context.Context) error, ...redlock.Option) (bool, error)

func (h *host) oncePer(ctx context.Context, j job, t task) {
	h.call(ctx, h.client.OncePer, j, t, nil)
}

func (h *holding) oncePer(ctx context.Context, j job, t task) {
	h.host.call(ctx, h.lease.OncePer, j, t, h)
}

// call puts a call into the history. under is the lease that it is made on, or nil.
func (h *host) call(ctx context.Context, oncePer oncePerFunc, j job, t task, under *holding) {
	w, c := h.world, &call{job: j, namesTick: t.namesTick}
	w.update(func(now time.Duration) { c.from, w.calls = now, append(w.calls, c) })
	starts := h.watchPeriods(j.period)
	var options []redlock.Option
	if j.atMostOnce {
		options = append(options, redlock.AtMostOnce())
	}
	if t.namesTick {
		tick := starts().from
		options = append(options, redlock.WithTick(time.Unix(0, int64(tick))))
		starts = func() span { return span{tick, tick} }
	}
	ran, err := oncePer(ctx, j.name, j.period, func(ctx context.Context) error {
		c.starts = starts()
		return h.runTask(ctx, c, t)
	}, options...)
	if c.run == nil {
		c.starts = starts()
	}
	if ran != (c.run != nil) {
		w.fault(errors.New("OncePer misreports whether it ran the job"))
	}
	leaseLasts := under != nil && under.valid()
	switch {
	case !ran && err == nil:
		c.outcome = skipped
	case !ran && errors.Is(err, redlock.ErrClock):
		c.outcome = refused
	case ran && t.fails:
		c.outcome = failed
	case err == nil && (under == nil || leaseLasts):
		c.outcome = recorded
	case ran && leaseLasts && slices.Contains(under.names, j.name) && ctx.Err() == nil && !errors.Is(err, redlock.ErrLost):
		c.outcome = dropped
	default:
		c.outcome = unsure
	}
	w.update(func(now time.Duration) { c.to = now })
	c.nodeClocks = w.nodeClocks(c.span)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		err = errors.Join(err, context.Canceled) // The caller's own patience is a documented reason.
	}
	w.succeeded(err, "%v ends its %v", h, c)
}

func (h *host) runTask(ctx context.Context, c *call, t task) error {
	const looks = 4
	w := h.world
	w.logf("%v runs %q", h, c.name)
	w.update(func(now time.Duration) { c.run = &span{now, now} })
	for range looks {
		if h.sleep(ctx, t.length/looks); ctx.Err() == nil {
			w.update(func(now time.Duration) { c.run.to = now })
		}
	}
	if t.atEnd != nil {
		t.atEnd()
	}
	if t.fails {
		return errJobFailed
	}
	return nil
}

// watchPeriods returns a function that gives the starts of the periods that the host's clock has been in since.
func (h *host) watchPeriods(period time.Duration) func() span {
	var first time.Duration
	var known int
	h.world.update(func(time.Duration) { first, known = h.Now().Wall, len(h.jumps) })
	return func() span {
		var readings []time.Duration
		h.world.update(func(time.Duration) { readings = append([]time.Duration{first, h.Now().Wall}, h.jumps[known:]...) })
		return span{slices.Min(readings).Truncate(period), slices.Max(readings).Truncate(period)}
	}
}

// nodeClocks bounds what the nodes' wall clocks show during a span of true time.
func (w *world) nodeClocks(during span) span {
	zero := time.Duration(w.began.UnixNano())
	return span{zero + during.from - w.skew, zero + time.Duration(float64(during.to)*(1+w.driftFactor)) + w.skew}
}
