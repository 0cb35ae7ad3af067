package transport

import (
	"context"
	"errors"
	"math"
	"slices"
)

// Do runs one command on the shared connection and waits for its reply.
func (l *Link) Do(ctx context.Context, command *Command) Reply { return l.DoAll(ctx, command)[0] }

// DoAll is [Link.Do] for several commands in one round trip.
func (l *Link) DoAll(ctx context.Context, commands ...*Command) []Reply {
	return roundTrip(ctx, commands, l.Send, nil)
}

// Do is [Link.Do] on this connection, however many commands are waiting.
func (c *Conn) Do(ctx context.Context, command *Command) Reply { return c.DoAll(ctx, command)[0] }

// DoAll is [Conn.Do] for several commands in one round trip.
func (c *Conn) DoAll(ctx context.Context, commands ...*Command) []Reply {
	replies := roundTrip(ctx, commands, c.Send, c.broken)
	for i := range replies {
		if errors.Is(replies[i].Err, errClosed) {
			replies[i].Err = c.cause()
		}
	}
	return replies
}

// Send is [Link.Send] on this connection, however many commands are waiting.
func (c *Conn) Send(request Request) error {
	write, err := c.queue(request, math.MaxInt)
	write.Later()
	return err
}

// roundTrip sends commands, and waits for their replies. If any is interrupted it
// sends them all once more, which keeps their order.
func roundTrip(ctx context.Context, commands []*Command, send func(Request) error, broken <-chan struct{}) []Reply {
	replies := make([]Reply, len(commands))
	for _, repeat := range [...]bool{false, true} {
		channels := make([]replyChannel, len(commands))
		for i, command := range commands {
			channels[i] = make(replyChannel, 1)
			if err := send(Request{Command: command, To: channels[i], Repeat: repeat}); err != nil {
				channels[i].Receive(Reply{Err: err})
			}
		}
		for i, channel := range channels {
			select {
			case replies[i] = <-channel:
			case <-broken:
				replies[i] = Reply{Err: errClosed}
			case <-ctx.Done():
				replies[i] = Reply{Err: context.Cause(ctx)}
			}
		}
		if !slices.ContainsFunc(replies, func(reply Reply) bool { return errors.Is(reply.Err, ErrInterrupted) }) {
			break
		}
	}
	return replies
}

type replyChannel chan Reply

func (c replyChannel) Receive(reply Reply) { c <- reply }
