//go:build unix

package faultrun

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// A history gathers the clients' reports. It is safe for concurrent use.
type history struct {
	// detached gets each report with a hand-over.
	detached func(report)

	mu      sync.Mutex
	tenures map[string]Tenure
	// counts are of the grants since this instant, by workload and by client, and of their tokens.
	since  Instant
	counts counts
	// everGranted counts the reports of each client.
	everGranted counts
	// longHolds counts the reports of leases that have been held for a while.
	longHolds atomic.Int64
}

const tokensCount = "tokens"

func (h *history) read(output io.Reader) error {
	for reports := json.NewDecoder(output); reports.More(); {
		var r report
		if err := reports.Decode(&r); err != nil {
			return err
		}
		h.record(r)
		if r.HandOver != "" {
			h.detached(r)
		}
	}
	return nil
}

func (h *history) record(r report) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before, known := h.tenures[r.ID]
	h.tenures[r.ID] = r.Tenure
	h.everGranted.add(r.Client)
	if known && r.To > now() && now()-r.From > Instant(2*lookEvery) {
		h.longHolds.Add(1)
	}
	if r.From < h.since {
		return
	}
	if !known {
		h.counts.add(r.Workload)
		h.counts.add(r.Client)
	}
	if r.Token != before.Token {
		h.counts.add(tokensCount)
	}
}

// countAfresh forgets the counts so far, and keeps the tenures.
func (h *history) countAfresh() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.since = now()
	h.counts.reset()
}

func (h *history) all() []Tenure {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.tenures))
}
