package quorum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-multierror"

	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/trust"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A Shortfall is why too few nodes voted, node by node.
type Shortfall struct {
	// Lasting says that the set-up has never worked for this client, and that someone has to change it.
	Lasting bool
	// GaveWay says that the round ended early, as [UntilLate] allows.
	GaveWay bool
	// Certain and Likely say how sure it is that more time would not have helped
	// a round that gave way, or a caller that gave up.
	Certain, Likely bool

	// Nodes are those with a known cause.
	Nodes []*NodeError
	// RetryAfter is when enough nodes will vote, if they only have to wait. Otherwise it is 0.
	RetryAfter time.Duration

	voters vote.Voters
	causes *multierror.Error
}

func (s *Shortfall) Error() string {
	need := fmt.Sprintf("%d of %d nodes must vote", s.voters.Quorum(), s.voters.Size())
	if s.causes == nil {
		return need + " in time"
	}
	return need + ": " + s.causes.Error()
}

func (s *Shortfall) Unwrap() error { return s.causes.ErrorOrNil() }

// shortfall gathers the causes that a caller saw, and for other nodes those that the group knows.
func (g *Group) shortfall(seen func(*node) error) *Shortfall {
	s := &Shortfall{voters: g.Majority()}
	var lasting vote.Set
	waits := make([]time.Duration, len(g.nodes))
	for i, n := range g.nodes {
		cause := cmp.Or(seen(n), n.link.Err(), n.excluded())
		if cause == nil {
			continue
		}
		if n.hopeless(cause) {
			lasting |= vote.Of(i)
		}
		if waits[i] = math.MaxInt64; n.disconnected.Load() == nil {
			if guarded, ok := errors.AsType[*trust.Guarded](cause); ok {
				waits[i] = guarded.Wait
			}
		}
		s.Nodes = append(s.Nodes, &NodeError{n.address, trust.WithRemedy(cause)})
		s.causes = multierror.Append(s.causes, s.Nodes[len(s.Nodes)-1])
		s.causes.ErrorFormat = oneLine
	}
	s.Lasting = !g.hasVoted.Load() && s.voters.Blocks(lasting)
	for _, wait := range slices.Sorted(slices.Values(waits)) {
		if wait < math.MaxInt64 && g.View().Voters.Wins(g.those(func(n *node) bool { return waits[n.index] <= wait })) {
			s.RetryAfter = wait
			break
		}
	}
	return s
}

// hopeless reports whether a cause is a fault in a set-up that has not been seen to work.
// Connecting shows that the address and the login do, and only a vote shows the rest.
func (n *node) hopeless(cause error) bool {
	connected := n.disconnected.Load() == nil
	if n.wasFit.Load() {
		return connected && n.excluded() == nil && transport.Misconfigured(cause)
	}
	return transport.Misconfigured(cause) || connected && n.excluded() != nil
}

func oneLine(causes []error) string {
	texts := make([]string, len(causes))
	for i, cause := range causes {
		texts[i] = strings.Join(strings.Fields(cause.Error()), " ")
	}
	return strings.Join(texts, "; ")
}

// A NodeError is why one node did not vote.
type NodeError struct {
	Address string
	Cause   error
}

func (e *NodeError) Error() string { return e.Address + ": " + e.Cause.Error() }

// Unwrap hides a dial's timeout, which would pass for the end of the caller's context.
func (e *NodeError) Unwrap() error {
	if errors.Is(e.Cause, context.DeadlineExceeded) || errors.Is(e.Cause, context.Canceled) {
		return nil
	}
	return e.Cause
}
