package transport

import (
	"context"
	"fmt"
	"time"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/internal/timing"
)

// interrupt handles a request that may or may not have run. A durable one is sent
// again. For any other, only its sender knows whether it is still wanted: a lock
// taken again after its release would never be released.
func (l *Link) interrupt(request Request, cause error) {
	if request.Command.Durable {
		again := request
		again.Repeat = true
		write, err := l.queue(again)
		if write.Later(); err == nil {
			return
		}
	}
	request.deliver(Reply{Err: fmt.Errorf("%w: %v", ErrInterrupted, cause)}) //nolint:errorlint // The cause is no refusal of this request.
}

// answered notes the server's reply to a durable request, and keeps the request for a retry if that may help.
func (l *Link) answered(request Request, err error) {
	if !Passing(err) || request.Command.RetryFor <= 0 {
		l.unfinished.Add(-1)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refused = append(l.refused, request.withoutReceiver()); len(l.refused) == 1 {
		// The pause grows with the outage, from 50 ms to a second.
		now := l.clock.Now()
		if now.Sub(l.lastRetry) > maxRetryPause {
			l.retryPause = 0
		}
		l.retryPause = min(max(2*l.retryPause, minRetryPause), maxRetryPause)
		l.retryTimer = l.clock.AfterFunc(l.retryPause, l.retry)
	}
}

func (l *Link) retry() {
	l.mu.Lock()
	refused, paused := l.refused, l.retryPause
	l.refused, l.lastRetry = nil, l.clock.Now()
	l.mu.Unlock()
	for _, request := range refused {
		request.Command.RetryFor -= paused
		l.interrupt(request, nil)
	}
}

// Drain waits until every durable command is done, or ctx ends.
func (l *Link) Drain(ctx context.Context) {
	// A node that never connected has been sent nothing to clean up.
	for l.unfinished.Load() > 0 && l.everReady.Load() {
		if timing.Sleep(ctx, clock.Real{}, time.Millisecond, nil) != nil {
			return
		}
	}
}
