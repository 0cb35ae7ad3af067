package servers

import (
	"errors"
	"fmt"
	"sync"
)

// A Fleet is several servers. A slice of one is a Fleet too:
// fleet[:2].Each((*Server).Kill).
type Fleet []*Server

// StartFleet starts n servers, all at once.
func StartFleet(n int, opts ...Option) (Fleet, error) {
	fleet, err := ReserveFleet(n, opts...)
	if err != nil {
		return nil, err
	}
	if err := fleet.Each((*Server).Start); err != nil {
		return nil, errors.Join(err, fleet.Close())
	}
	return fleet, nil
}

// ReserveFleet returns n servers that refuse connections until [Server.Start].
func ReserveFleet(n int, opts ...Option) (Fleet, error) {
	var fleet Fleet
	for range n {
		s, err := Reserve(opts...)
		if err != nil {
			return nil, errors.Join(err, fleet.Close())
		}
		fleet = append(fleet, s)
	}
	return fleet, nil
}

// Each calls do on all the servers at once, and joins the errors.
func (f Fleet) Each(do func(*Server) error) error {
	errs := make([]error, len(f))
	var calls sync.WaitGroup
	for i, s := range f {
		calls.Go(func() { errs[i] = do(s) })
	}
	calls.Wait()
	return errors.Join(errs...)
}

// Addrs lists each [Server.Addr].
func (f Fleet) Addrs() []string { return f.list((*Server).Addr) }

// URLs lists each [Server.URL].
func (f Fleet) URLs() []string { return f.list((*Server).URL) }

// Close closes every server.
func (f Fleet) Close() error { return f.Each((*Server).Close) }

// await waits until the check passes on every server.
func (f Fleet) await(check func(*Server) error) error {
	return f.Each(func(s *Server) error {
		if err := await(func() error { return check(s) }); err != nil {
			return fmt.Errorf("servers: %s: %w", s.Addr(), err)
		}
		return nil
	})
}

func (f Fleet) list(describe func(*Server) string) []string {
	list := make([]string, len(f))
	for i, s := range f {
		list[i] = describe(s)
	}
	return list
}
