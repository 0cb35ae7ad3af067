package redlock_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/redlock"
)

func TestAClientWhoseClockIsOrWasAnHourOffGetsItsTurn(t *testing.T) {
	for name, test := range map[string]struct{ offset, correction time.Duration }{
		"is ahead": {time.Hour, 0}, "was ahead": {time.Hour, -time.Hour}, "is behind": {-time.Hour, 0},
	} {
		t.Run(name, func(t *testing.T) {
			withClient(t, func(r *rig, c *redlock.Client) {
				host := clockOffBy(test.offset)
				odd := r.client(redlock.WithClock(host))
				holder := r.lock(c.Mutex("a"))
				require.ErrorIs(r, errorOf(odd.Mutex("a").Lock(r.within(time.Second))), redlock.ErrTaken)
				host.Jump(test.correction)

				turns := make(chan int, 3)
				var calls []<-chan error
				for i, client := range []*redlock.Client{r.client(), odd, r.client()} {
					calls = append(calls, r.start(func() error {
						return client.Mutex("a").Do(r.within(time.Minute), func(context.Context) error {
							turns <- i
							return nil
						})
					}))
					r.pass(2 * time.Second)
				}
				r.unlock(holder)
				for i, call := range calls {
					require.NoError(r, <-call)
					assert.Equal(r, i, <-turns)
				}
			})
		})
	}
}
