package quorum

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/trust"
)

// mostGenerations bounds how often one check finds that the node has lost its data again.
const mostGenerations = 3

var infoCommand = &transport.Command{Name: "INFO"}

// check reads the node on the connection that its votes come by, and updates the group's view.
func (n *node) check(ctx context.Context, conn *transport.Conn) error {
	g := n.group
	began, founding := g.now(), g.view.Load().Founding
	active, fresh := g.active(began), n.disconnected.Load() != nil
	cycle := n.beginCycle(ctx, conn, fresh)
	reading, err := n.read(ctx, conn, founding, active)
	if reading.Cycle = cycle(); err != nil {
		return err
	}
	if reading.ConfirmedUntil != nil && reading.Replica() {
		return errors.New("the master that the Sentinels or the cluster name is a replica")
	}
	// The session comes first: a vote that sees the new view may ask again at once.
	before := g.view.Load()
	incarnation := before.With(n.index, reading).Nodes[n.index].Incarnation
	// Each loading is a moment in which a proxy could change servers unnoticed, so it is done only when needed.
	load := conn.TakeEvidenceFailure() || fresh || before.Nodes[n.index].Incarnation != incarnation
	conn.SetSession(n.session(conn, &reading, incarnation, load))
	g.learn(func(v *trust.View) *trust.View {
		before = v
		return v.With(n.index, reading)
	})
	n.answered(reading.RoundTrip())
	if g.view.Load().Nodes[n.index].Excluded == nil {
		n.wasFit.Store(true)
	}
	n.checked.Store(int64(began))
	if founding == nil {
		g.recheck(g.view.Load().Lacking())
	}
	if before.Nodes[n.index] == nil {
		g.restartPatience()
	}
	if !fresh {
		if incarnation != before.Nodes[n.index].Incarnation && !g.config.NoGuard {
			g.config.Forgot(n.index)
		}
		n.report()
	}
	return nil
}

// beginCycle tries a whole lock cycle if one is due, beside the rest of the check. The
// function that it returns waits for the first error reply.
func (n *node) beginCycle(ctx context.Context, conn *transport.Conn, fresh bool) func() error {
	if due := n.retest.Swap(false); !due && !fresh && n.state().Cycle == nil {
		return func() error { return nil }
	}
	result := make(chan error, 1)
	go func() {
		defer close(result)
		for _, reply := range conn.DoAll(ctx, store.LockCycle(n.group.config.Prefix)...) {
			if reply.Err != nil && reply.Answered() {
				result <- reply.Err
				return
			}
		}
	}()
	return func() error { return <-result }
}

// session returns how to talk to a node that has just been read. load sends its script for evidence.
func (n *node) session(conn *transport.Conn, r *trust.Reading, incarnation transport.Incarnation, load bool) *transport.Session {
	g, session := n.group, &transport.Session{Incarnation: incarnation}
	if r.Evicting() && !g.config.AllowEviction {
		session.Set = store.SetWithTable()
	}
	if incarnation != "" && !g.config.NoGuard {
		var loader *transport.Command
		if session.Evidence, loader = store.Evidence(n.link.NodeKey(g.config.Prefix), r.RunID, r.Evicting()); load {
			_ = conn.Send(transport.Request{Command: loader}) // If it fails, so does the evidence.
		}
	}
	return session
}

// read looks at a node, and starts a new generation if it has lost its data. It offers
// the founding, unless that is nil, and the client's note if told to.
func (n *node) read(ctx context.Context, conn *transport.Conn, founding *store.Founding, withNote bool) (trust.Reading, error) {
	g := n.group
	for started := 0; ; started++ {
		r, err := n.readOnce(ctx, conn, founding, withNote)
		if err != nil {
			return trust.Reading{}, err
		}
		next, due := g.config.NextGeneration(&r)
		if !due || started == mostGenerations {
			return r, nil
		}
		next.ID = rand.Text()
		start := store.StartGeneration(g.config.Prefix, r.Record.Generation.ID, next)
		switch reply := conn.Do(ctx, &start.Command); {
		case !reply.Answered():
			return trust.Reading{}, reply.Err
		case reply.Err != nil:
			r.Record.Unstored = reply.Err
			return r, nil
		}
	}
}

func (n *node) readOnce(ctx context.Context, conn *transport.Conn, founding *store.Founding, withNote bool) (r trust.Reading, err error) {
	g := n.group
	view := g.view.Load()
	var note *store.Note
	if withNote && !g.config.NoGuard {
		note = view.Note()
	}
	update := store.UpdateRecord(g.config.Prefix, view.List, founding, note)
	r = trust.Reading{Began: g.config.Clock.Now(), Noted: withNote, ConfirmedUntil: conn.ConfirmedUntil, Unconfirmed: conn.Unconfirmed, Contested: conn.Contested}
	// With INFO first, a record made since could be taken for an old one.
	replies := conn.DoAll(ctx, &update.Command, infoCommand)
	r.At = g.config.Clock.Now()
	r.Info, err = trust.ReadInfo(replies[1])
	if r.Tag = n.link.Tag(); err != nil || !r.RunsScripts() {
		return r, err
	}
	answer, err := update.Read(replies[0])
	if err == nil {
		r.Record, err = answer.Record()
	}
	return r, err
}
