package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// coverage counts what the schedules did: histories without grants would pass every check.
type coverage map[string]int

func (c coverage) add(h *history) {
	c["restarts with data lost"] += len(h.amnesia)
	for _, e := range h.struck {
		c[string(e)]++
	}
	for i, t := range h.tenures {
		if t.from < h.healed {
			c[fmt.Sprint("on ", h.nodeCount, " nodes")]++
			c[fmt.Sprint("guard of ", h.guard)]++
			if i > 0 && h.tenures[i-1].list != t.list {
				c[string(h.change)]++
			}
		}
		c["leases"]++
		c[t.lock.String()]++
		c[string(t.way)]++
		c["tokens"] += len(t.tokens)
		for what, happened := range map[string]bool{
			"jobs": t.job != nil, "revocations": t.revoked != 0, "held past a TTL": t.to-t.from > h.ttl, "granted past the guard": t.pastGuard,
		} {
			if happened {
				c[what]++
			}
		}
	}
}

func (c coverage) missing() []string {
	wanted := []string{
		"restarts with data lost", "tokens", "jobs", "revocations", "held past a TTL",
		"granted past the guard", "on 1 nodes", "on 3 nodes", "on 5 nodes", "guard of 2s", "guard of 10s",
	}
	for _, what := range []any{
		mutexA, mutexAB, readerA, semaphoreA, byLock, byTryLock, byDo, byElection, byReentry, byResume,
		crashed, flushed, moved, abandoned, swapped, allLost, policyChanged,
		lockEvicted, markEvicted, counterEvicted, tableEvicted, recordEvicted,
		resizedByOne, resized, replaced, barelyShared,
	} {
		wanted = append(wanted, fmt.Sprint(what))
	}
	return slices.DeleteFunc(wanted, func(what string) bool { return c[what] > 0 })
}

func (c coverage) String() string {
	var counts []string
	for _, what := range slices.Sorted(maps.Keys(c)) {
		counts = append(counts, fmt.Sprint(what, " ", c[what]))
	}
	return strings.Join(counts, ", ")
}
