package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/goredlock/go-redlock/redlock"
)

// noteLife is for how much longer than the guard time a client's note lasts.
const noteLife = 2 * time.Second

// A change is two lists that are in use together. Each letter is a node.
type change struct {
	kind          event
	before, after string
}

// The changes are in groups, so that even a short batch has some of each.
var (
	resizings = []change{
		{resizedByOne, "a", "ab"},
		{resizedByOne, "abc", "abcd"},
		{resizedByOne, "ab", "abc"},
		{resized, "a", "abc"},
		{resized, "a", "abc"},
		{resized, "abc", "abcde"},
	}
	replacements = []change{{replaced, "abc", "abd"}}
	migrations   = []change{{barelyShared, "abc", "ade"}}
)

// changeLists has the hosts take turns at two lists. Either may come first, so what grows also shrinks.
func (w *world) changeLists(choices []change) {
	c := w.dice.pick(choices...)
	w.setNodeCount(int(c.after[len(c.after)-1]-'a') + 1)
	those := func(names ...string) []*node {
		return slices.DeleteFunc(slices.Clone(w.nodes), func(n *node) bool {
			return slices.ContainsFunc(names, func(list string) bool { return !strings.ContainsRune(list, rune('a'+n.index)) })
		})
	}
	w.lists, w.shared, w.change = [][]*node{those(c.before), those(c.after)}, those(c.before, c.after), c.kind
	if w.dice.oneIn(2) {
		slices.Reverse(w.lists)
	}
	if c.kind != resizedByOne {
		w.anchor = w.dice.pick(w.shared...)
	}
	w.logf("the lists are %v", w.lists)
}

// otherList has a rival on another list ask for a lock. Often the holder lacks a
// node that they share, because a third party had the key there for a while.
func otherList(w *world, choices []change) {
	w.ttl = w.dice.pick(longestTTL, 2*w.guard)
	w.changeLists(choices)
	holder := w.join()
	holder.awaitFounding()
	rival := w.join()
	if !w.dice.oneIn(4) {
		rival.awaitFounding()
		time.Sleep(w.guard + time.Second) // The nodes that only the rival lists come of age.
	}
	squat := w.dice.pick(settle, w.guard+noteLife+time.Second) + w.dice.upTo(time.Second/2)
	if !w.dice.oneIn(4) {
		for _, n := range w.dice.shuffled(w.shared)[:min(len(w.shared), (len(w.lists[0])-1)/2)] {
			must(n.do("SET", mutexA.names[0], "foreign", "PX", squat.Milliseconds()))
		}
	}
	holder.hold(w.anyLock(), w.dice.pick(nil, nil, nil, []redlock.Option{redlock.WithoutRenewal()})...)
	rival.contend()
	time.Sleep(w.guard + noteLife + 2*time.Second)
}
