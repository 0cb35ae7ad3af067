//go:build unix

package faultrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/goredlock/go-redlock/integration/proxy"
	"github.com/goredlock/go-redlock/integration/servers"
)

// longestFault lets some faults outlast a lease.
const longestFault = 2 * ttl

// A fault returns once it is over.
type fault struct {
	name   string
	inject func(nemesis) error
}

// A lane has one fault at a time, beside those of the other lanes.
type lane struct {
	longestRest time.Duration
	faults      []fault
}

var lanes = []lane{
	// Lost data costs a node its vote for the guard time. With less rest there would seldom be a quorum.
	{2 * guard, []fault{
		{"kill nodes", nemesis.killNodes},
		{"pause nodes", nemesis.pauseNodes},
		{"restart a few", func(n nemesis) error { return n.loseEach(n.few(), (*servers.Server).Restart) }},
		{"restart a majority", func(n nemesis) error { return n.loseUnseen(n.most(), (*servers.Server).Restart) }},
		{"flush a majority", func(n nemesis) error { return n.loseUnseen(n.most(), flush) }},
		{"lose every node", func(n nemesis) error { return n.loseUnseen(n.nodes, n.oneOf(flush, (*servers.Server).Restart)) }},
		{"evict", nemesis.evict},
		{"move an address", nemesis.moveAddress},
		{"restart from snapshots", nemesis.restartFromSnapshots},
	}},
	{longestFault, []fault{
		{"hold requests", linkFault(proxy.HoldRequests)},
		{"hold replies", linkFault(proxy.HoldReplies)},
		{"drop requests", linkFault(proxy.DropRequests)},
		{"drop replies", linkFault(proxy.DropReplies)},
		{"cut links", linkFault(proxy.Cut)},
		{"slow links", nemesis.slowLinks},
		{"partition", nemesis.partition},
	}},
	{3 * time.Second, []fault{
		{"stop a client", nemesis.stopClient},
		{"kill a client", nemesis.killClient},
		{"change a list", nemesis.changeList},
	}},
}

// A nemesis injects the faults of one lane.
type nemesis struct {
	*world
	chance
}

// run deals the faults in shuffled rounds, so that even a short run has them all.
func (n nemesis) run(ctx context.Context, l lane, injected *counts, timeline io.Writer) error {
	for {
		for _, f := range n.shuffled(l.faults) {
			if !n.rest(ctx, l.longestRest) {
				return nil
			}
			began := now()
			err := f.inject(n)
			fmt.Fprintf(timeline, "%v to %v: %s\n", began, now(), f.name)
			if err != nil {
				return err
			}
			injected.add(f.name)
		}
	}
}

func (n nemesis) linger() { time.Sleep(n.upTo(longestFault)) }

func (n nemesis) interrupt(nodes servers.Fleet, begin, end func(*servers.Server) error) error {
	err := nodes.Each(begin)
	n.linger()
	return errors.Join(err, nodes.Each(end))
}

func (n nemesis) pauseNodes() error {
	return n.interrupt(n.some(n.nodes, 1, n.majority()), (*servers.Server).Pause, (*servers.Server).Resume)
}

func (n nemesis) majority() int { return len(n.nodes)/2 + 1 }

func (n nemesis) anyLinks() (links []*proxy.Proxy) {
	for _, h := range n.some(n.hosts, 1, hostCount) {
		links = append(links, n.some(h.links, 1, len(h.links))...)
	}
	return links
}

func impair(links []*proxy.Proxy, how func(*proxy.Proxy)) (heal func()) {
	for _, link := range links {
		how(link)
	}
	return func() {
		for _, link := range links {
			link.SetLatency(0)
			link.Heal()
		}
	}
}

func sever(link *proxy.Proxy) { link.Apply(proxy.DropRequests | proxy.DropReplies) }

func (n nemesis) impairAWhile(links []*proxy.Proxy, how func(*proxy.Proxy)) error {
	defer impair(links, how)()
	n.linger()
	return nil
}

func linkFault(f proxy.Fault) func(nemesis) error {
	return func(n nemesis) error { return n.impairAWhile(n.anyLinks(), func(link *proxy.Proxy) { link.Apply(f) }) }
}

func (n nemesis) slowLinks() error {
	return n.impairAWhile(n.anyLinks(), func(link *proxy.Proxy) { link.SetLatency(n.upTo(ttl / 10)) })
}

// partition gives half the hosts a majority of the nodes, and the others the rest.
func (n nemesis) partition() error {
	var severed []*proxy.Proxy
	nodeCount := len(n.addresses) - 1
	order := n.Perm(nodeCount)
	sides := [][]int{order[:nodeCount/2], order[nodeCount/2:]}
	for i, h := range n.shuffled(n.hosts) {
		for _, node := range sides[i%2] {
			severed = append(severed, h.links[node])
		}
	}
	return n.impairAWhile(severed, sever)
}

func (n nemesis) stopClient() error {
	client := n.oneOf(n.hosts...).client
	err := client.signal(syscall.SIGSTOP)
	n.linger()
	return errors.Join(err, client.signal(syscall.SIGCONT))
}

func (n nemesis) killClient() error { return n.relaunch(n.oneOf(n.hosts...)) }

// changeList adds the extra node to one host's list, or takes it off.
func (n nemesis) changeList() error {
	h := n.oneOf(n.hosts...)
	h.listsExtra = !h.listsExtra
	return n.relaunch(h)
}

func (n nemesis) relaunch(h *host) error {
	n.launching.Lock()
	defer n.launching.Unlock()
	err := h.client.kill()
	n.linger()
	return errors.Join(err, h.launch())
}
