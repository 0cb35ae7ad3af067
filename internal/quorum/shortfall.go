package quorum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-multierror"

	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/vote"
)

// A Shortfall is why too few nodes voted, node by node.
type Shortfall struct {
	// Lasting says that waiting will not help: someone has to change the set-up.
	Lasting bool
	// Certain and Likely say how sure it is that more time would not have helped
	// a caller that gave up.
	Certain, Likely bool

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
	for i, n := range g.nodes {
		cause := cmp.Or(seen(n), n.link.Err(), n.excluded())
		if cause == nil {
			continue
		}
		if transport.Misconfigured(cause) || n.excluded() != nil && n.disconnected.Load() == nil {
			lasting |= vote.Of(i)
		}
		s.causes = multierror.Append(s.causes, &nodeError{n.address, cause})
		s.causes.ErrorFormat = oneLine
	}
	s.Lasting = s.voters.Blocks(lasting)
	return s
}

func oneLine(causes []error) string {
	texts := make([]string, len(causes))
	for i, cause := range causes {
		texts[i] = strings.Join(strings.Fields(cause.Error()), " ")
	}
	return strings.Join(texts, "; ")
}

type nodeError struct {
	address string
	cause   error
}

func (e *nodeError) Error() string { return e.address + ": " + e.cause.Error() }

// Unwrap hides a dial's timeout, which would pass for the end of the caller's context.
func (e *nodeError) Unwrap() error {
	if errors.Is(e.cause, context.DeadlineExceeded) || errors.Is(e.cause, context.Canceled) {
		return nil
	}
	return e.cause
}
