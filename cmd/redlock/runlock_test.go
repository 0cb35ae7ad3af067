package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/goredlock/go-redlock/redlock"
)

func TestOnlyAnOutageThatLastsGetsANotice(t *testing.T) {
	noQuorum := redlock.Event{Kind: redlock.EventAcquire, Err: redlock.ErrNoQuorum}
	taken := redlock.Event{Kind: redlock.EventAcquire, Err: redlock.ErrTaken}
	for name, test := range map[string]struct {
		events []redlock.Event
		notice bool
	}{
		"it lasts":                {[]redlock.Event{noQuorum, noQuorum}, true},
		"one node refuses":        {[]redlock.Event{noQuorum, {Kind: redlock.EventVote, Err: redlock.ErrTaken}}, true},
		"the wait ends":           {[]redlock.Event{noQuorum, {Kind: redlock.EventWait}}, false},
		"a quorum answers again":  {[]redlock.Event{noQuorum, taken}, false},
		"a second one that lasts": {[]redlock.Event{noQuorum, taken, noQuorum}, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				request := new(runRequest)
				observe := request.outageNotice()
				for _, event := range test.events {
					observe(t.Context(), event)
				}
				time.Sleep(time.Minute)
				said := true
				request.saidWaiting.Do(func() { said = false })
				assert.Equal(t, test.notice, said)
			})
		})
	}
}
