package integration_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/integration/servers"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

// outlast has a leader, a candidate and a waiter go through a fault that ends the leader's term.
func outlast(t *testing.T, client *redlock.Client, strike, mend func()) {
	ctx, cancel := context.WithCancel(patiently(t))
	defer cancel()
	terms, resign := make(chan context.Context, 16), make(chan struct{})
	campaign := func() error {
		return client.Election("chief").Run(ctx, func(term context.Context) error {
			terms <- term
			select {
			case <-term.Done():
			case <-resign:
			}
			return nil
		})
	}
	candidates := []<-chan error{inBackground(campaign), inBackground(campaign)}
	term := receive(t, terms)
	lock(t, client.Mutex("job"))
	early := start(ctx, client.Mutex("job").Lock)
	awaitWaiters(t, client, "chief", 1)
	awaitWaiters(t, client, "job", 1)

	strike()
	awaitVoters(t, client, 0)
	late := start(ctx, client.Mutex("other").Lock)
	receive(t, term.Done())
	time.Sleep(2 * time.Second)
	for _, candidate := range candidates {
		require.Empty(t, candidate, "Run returned")
	}
	mend()

	granted(t, early)
	granted(t, late)
	for range candidates {
		receive(t, terms)
		resign <- struct{}{}
	}
	for _, candidate := range candidates {
		require.NoError(t, receive(t, candidate))
	}
}

func TestWaitersAndCandidatesOutlastAMasterThatIsAReplicaForAWhile(t *testing.T) {
	s := freshSite(t, 1)
	outlast(t, s.client(quickGuard...), func() { demote(t, s.nodes[0]) }, func() { s.do("REPLICAOF", "NO", "ONE") })
}

func TestWaitersAndCandidatesOutlastARotatedPasswordThatComesLate(t *testing.T) {
	s := freshSite(t, 1, servers.WithUser("app", "old", "~*", "&*", "+@all"))
	var password atomic.Value
	password.Store("old")
	address := s.nodes[0].Addr()
	node := pool.FromRedigo(address, &redis.Pool{DialContext: func(ctx context.Context) (redis.Conn, error) {
		return redis.DialContext(ctx, "tcp", address, redis.DialUsername("app"), redis.DialPassword(password.Load().(string)))
	}})
	rotate := func() {
		s.do("ACL", "SETUSER", "app", "resetpass", ">new")
		s.do("CLIENT", "KILL", "USER", "app")
	}
	outlast(t, s.ready(s.connect([]*pool.Pool{node}, quickGuard...)), rotate, func() { password.Store("new") })
}
