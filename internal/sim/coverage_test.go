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
	c.addCalls(h)
	for _, e := range h.struck {
		c[string(e)]++
	}
	for i, t := range h.tenures {
		if t.from < h.healed {
			c[fmt.Sprint("on ", h.nodeCount, " nodes")]++
			c[fmt.Sprint("guard of ", h.guard)]++
			if i+1 < len(h.tenures) && h.tenures[i+1].list != t.list {
				c[string(h.change)]++
			}
		}
		c["leases"]++
		c[t.lock.String()]++
		c[string(t.way)]++
		c["tokens"] += len(t.tokens)
		c.count(map[string]bool{
			"minimum holds": t.minHold != 0, "weighted by " + string(t.way): t.weight > 1,
			"passed leases": t.passed, "tokens of passed leases": t.passed && len(t.tokens) > 0, "maximum holds": t.maxHold != 0,
			"revocations": t.revoked != 0, "held past a TTL": t.to-t.from > h.ttl, "granted past the guard": t.pastGuard,
		})
	}
}

func (c coverage) addCalls(h *history) {
	c["quorums without marks"] += len(h.wipes)
	for _, this := range h.calls {
		c[string(this.outcome)]++
		after := func(test func(ran *call) bool) bool {
			return slices.ContainsFunc(h.calls, func(other *call) bool { return this.follows(other) && test(other) })
		}
		c.count(map[string]bool{
			"jobs at most once":  this.atMostOnce && this.run != nil,
			"calls during a run": after(func(ran *call) bool { return ran.run.has(this.from) }),
			"periods run again":  this.run != nil && after(func(ran *call) bool { return ran.run.from < this.run.from }),
			"skips after a loss of data": this.outcome == skipped && after(func(ran *call) bool {
				return slices.ContainsFunc(h.amnesia, span{ran.to, this.from}.has)
			}),
		})
	}
}

func (c coverage) count(facts map[string]bool) {
	for what, happened := range facts {
		if happened {
			c[what]++
		}
	}
}

func (c coverage) missing() []string {
	wanted := []string{
		"restarts with data lost", "tokens", "minimum holds", "weighted by Lock", "weighted by Resume", "revocations", "held past a TTL",
		"granted past the guard", "on 1 nodes", "on 3 nodes", "on 5 nodes", "guard of 2s", "guard of 10s",
		"passed leases", "tokens of passed leases", "maximum holds",
		"jobs at most once", "calls during a run", "skips after a loss of data", "quorums without marks",
	}
	for _, what := range []any{
		mutexA, mutexAB, readerA, semaphoreA, byLock, byTryLock, byDo, byElection, byReentry, byResume,
		crashed, flushed, moved, abandoned, swapped, allLost, policyChanged,
		lockEvicted, markEvicted, counterEvicted, tableEvicted, recordEvicted,
		resizedByOne, resized, replaced, barelyShared, recorded, skipped, failed, refused, unsure,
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
