package store

import (
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"

	"github.com/goredlock/go-redlock/internal/transport"
)

func TestOnlyAnUncontendedMutexIsAPlainSet(t *testing.T) {
	assert.Equal(t, transport.Command{Name: "SET", Keys: redis.Args{"a"}, Args: redis.Args{someValue, "NX", "PX", int64(1000)}}, plainTake.Command)
	for name, question := range map[string]Question{
		"a waiter":      mutex.Take(someValue, time.Second, InLine("ticket", 1, 0, 0, "channel")),
		"a reader":      NewClaim(Read, "a").Take(someValue, time.Second, Last),
		"several names": NewClaim(Exclusive, "a", "b").Take(someValue, time.Second, Last),
	} {
		assert.Same(t, takeScript, question.Script, name)
	}
}

func TestOnlyCleaningUpIsSentUntilItIsAnswered(t *testing.T) {
	for _, cleanUp := range []Question{mutex.Release(someValue, "", time.Second), mutex.Unresume(someValue, "new", time.Second), mutex.Leave("ticket", false)} {
		assert.True(t, cleanUp.Durable, cleanUp.Args)
	}
	for _, claim := range []Question{plainTake, scriptTake, fence, mutex.Renew(someValue, time.Second), mutex.Resume(someValue, "new", time.Second)} {
		assert.False(t, claim.Durable, claim.Args)
	}
}

func TestAScriptNamesEveryKeyThatItTouches(t *testing.T) {
	assert.Equal(t,
		redis.Args{"p:a", "p:a~redlock:queue", "p:b", "p:b~redlock:queue", "p:~redlock:fence"},
		NewClaim(Exclusive, "p:a", "p:b").Fence("p:", someValue, 1).Keys)
}

func TestOnlyASemaphoreHasPermits(t *testing.T) {
	for kind, want := range map[Kind]int{Permits(1): 1, Permits(100_000): 100_000, Exclusive: 0, Read: 0, "rl1:permits:x": 0} {
		assert.Equal(t, want, kind.Permits(), kind)
	}
}

func TestAScanTakesItsPrefixLiterally(t *testing.T) {
	assert.Contains(t, Scan(PrefixPattern(`a*?[b]\`), "0").Args, `a\*\?\[b]\\*`)
}
