package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/display"
	"github.com/goredlock/go-redlock/cmd/redlock/internal/latency"
	"github.com/goredlock/go-redlock/redlock"
)

// The documents of --json. Scripts depend on their fields, so they are kept
// apart from the library's types.

type lockDocument struct {
	Name    string           `json:"name"`
	Mode    string           `json:"mode"`
	Permits int              `json:"permits,omitzero"`
	Waiters int              `json:"waiters"`
	Holders []holderDocument `json:"holders"`
}

type holderDocument struct {
	Host      string    `json:"host"`
	PID       int       `json:"pid"`
	Label     string    `json:"label"`
	Weight    int       `json:"weight,omitzero"`
	Since     time.Time `json:"since,omitzero"`
	Remaining *float64  `json:"remaining_ms"`
	Nodes     int       `json:"nodes"`
	Foreign   bool      `json:"foreign"`
	Broken    bool      `json:"broken"`
}

type healthDocument struct {
	Quorum int            `json:"quorum"`
	Voting int            `json:"voting"`
	Spare  int            `json:"spare"`
	Nodes  []nodeDocument `json:"nodes"`

	GuardTime       float64        `json:"guard_time_ms"`
	OtherGuardTimes []float64      `json:"other_guard_times_ms"`
	OtherLists      []listDocument `json:"other_lists"`
}

type listDocument struct {
	ID     string   `json:"id"`
	Size   int      `json:"size"`
	Shared []string `json:"shared"`
}

type nodeDocument struct {
	Address     string    `json:"address"`
	Votes       bool      `json:"votes"`
	MayEvict    bool      `json:"may_evict"`
	Restoring   bool      `json:"restoring"`
	Role        string    `json:"role,omitzero"`
	Version     string    `json:"version,omitzero"`
	RoundTrip   *float64  `json:"round_trip_ms"`
	ClockOffset *float64  `json:"clock_offset_ms"`
	Reason      string    `json:"reason,omitzero"`
	VotesAt     time.Time `json:"votes_at,omitzero"`

	SharesServerWith string `json:"shares_server_with,omitzero"`
}

type benchDocument struct {
	Health  healthDocument  `json:"health"`
	Fanouts []trialDocument `json:"fanouts"`
}

type trialDocument struct {
	Fanout   string          `json:"fanout"`
	Cycles   int             `json:"cycles"`
	Failures int             `json:"failures"`
	Lock     latencyDocument `json:"lock"`
	Unlock   latencyDocument `json:"unlock"`
}

type latencyDocument struct {
	P50       float64          `json:"p50_ms"`
	P90       float64          `json:"p90_ms"`
	P99       float64          `json:"p99_ms"`
	P999      float64          `json:"p99_9_ms"`
	Max       float64          `json:"max_ms"`
	Histogram []bucketDocument `json:"histogram"`
}

type bucketDocument struct {
	UpTo  float64 `json:"up_to_ms"`
	Count int     `json:"count"`
}

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

func newLockDocument(lock redlock.Status) lockDocument {
	return lockDocument{lock.Name, lock.Mode.String(), lock.Permits, lock.Waiters, mapSlice(lock.Holders, newHolderDocument)}
}

func newHolderDocument(h redlock.Holder) holderDocument {
	document := holderDocument{
		Host: h.Host, PID: h.PID, Label: h.Label, Weight: h.Weight,
		Since: h.Since.UTC(), Nodes: h.Nodes, Foreign: h.Foreign, Broken: h.Broken,
	}
	if h.Remaining >= 0 {
		document.Remaining = new(display.Milliseconds(h.Remaining))
	}
	return document
}

func newHealthDocument(health redlock.Health) healthDocument {
	return healthDocument{
		Quorum: health.Quorum, Voting: voting(health), Spare: health.Spare, Nodes: mapSlice(health.Nodes, newNodeDocument),
		GuardTime: display.Milliseconds(health.GuardTime), OtherGuardTimes: mapSlice(health.OtherGuardTimes, display.Milliseconds),
		OtherLists: mapSlice(health.OtherLists, newListDocument),
	}
}

func newListDocument(list redlock.OtherList) listDocument {
	return listDocument{list.ID, list.Size, list.Shared}
}

func newNodeDocument(node redlock.NodeHealth) nodeDocument {
	document := nodeDocument{
		Address: node.Address, Votes: node.Votes, MayEvict: node.MayEvict, Restoring: node.Restoring,
		Role: node.Role, Version: node.Version, VotesAt: node.VotesAt.UTC(), SharesServerWith: node.SharesServerWith,
	}
	if node.RoundTrip > 0 {
		document.RoundTrip, document.ClockOffset = new(display.Milliseconds(node.RoundTrip)), new(display.Milliseconds(node.ClockOffset))
	}
	if node.Reason != nil {
		document.Reason = reason(node.Reason)
	}
	return document
}

func newTrialDocument(t *trial) trialDocument {
	return trialDocument{t.fanout, len(t.locks), t.failures, newLatencyDocument(latency.Of(t.locks)), newLatencyDocument(latency.Of(t.unlocks))}
}

func newLatencyDocument(d latency.Distribution) latencyDocument {
	at := func(percent float64) float64 { return display.Milliseconds(d.Percentile(percent)) }
	return latencyDocument{at(50), at(90), at(99), at(99.9), at(100), mapSlice(d.Histogram(), func(b latency.Bucket) bucketDocument {
		return bucketDocument{display.Milliseconds(b.UpTo), b.Count}
	})}
}

// mapSlice never returns nil, which JSON would write as null.
func mapSlice[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
