package quorum

import (
	"context"
	"errors"
	"time"

	"github.com/goredlock/go-redlock/internal/store"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/internal/trust"
)

var infoCommand = &transport.Command{Name: "INFO"}

// check reads the node on the connection that its votes come by, and updates the group's view.
func (n *node) check(ctx context.Context, conn *transport.Conn) error {
	g := n.group
	began, founding := g.now(), g.view.Load().Founding
	reading, err := g.read(ctx, conn, founding)
	if err != nil {
		return err
	}
	if reading.ConfirmedUntil != nil && reading.Replica() {
		return errors.New("the master that the Sentinels name is a replica")
	}
	view := g.learn(func(v *trust.View) *trust.View { return v.With(n.index, reading) })
	conn.SetIncarnation(view.Nodes[n.index].Incarnation)
	n.answered(reading.RoundTrip)
	n.checked.Store(int64(began))
	if founding == nil {
		g.copyFounding()
	}
	if n.disconnected.Load() == nil {
		n.report()
	}
	return nil
}

// read looks at a node, and offers it a founding if that is not nil.
func (g *Group) read(ctx context.Context, conn *transport.Conn, founding *store.Founding) (r trust.Reading, err error) {
	began := g.config.Clock.Now()
	if r.Info, err = trust.ReadInfo(conn.Do(ctx, infoCommand)); err != nil {
		return trust.Reading{}, err
	}
	asked := g.config.Clock.Now()
	r.At, r.RoundTrip, r.ConfirmedUntil = asked, asked.Sub(began), conn.ConfirmedUntil
	if !r.RunsScripts() {
		return r, nil
	}
	question := store.UpdateRecord(g.config.Prefix, g.config.Stamp(&r, asked), g.view.Load().List, founding)
	answer, err := question.Read(conn.Do(ctx, &question.Command))
	if err != nil {
		return trust.Reading{}, err
	}
	if r.Record, err = answer.Record(); err != nil {
		return trust.Reading{}, err
	}
	r.At = g.config.Clock.Now()
	r.ClockOffset = (r.Record.Now - asked.Wall - r.At.Sub(asked)/2).Truncate(time.Millisecond)
	return r, nil
}
