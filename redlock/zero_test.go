package redlock_test

import (
	"context"
	"iter"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/clock"
	"github.com/goredlock/go-redlock/redlock"
)

// Mocks return zero values. The methods are found by reflection, so that a new one is covered too.
func TestEveryMethodOfAZeroValueIsInvalidOrDoesNothing(t *testing.T) {
	for _, zero := range []reflect.Type{
		reflect.TypeFor[redlock.Client](), reflect.TypeFor[redlock.Locker](), reflect.TypeFor[redlock.RWMutex](),
		reflect.TypeFor[redlock.Election](), reflect.TypeFor[redlock.Lease](), reflect.TypeFor[clock.Fake](),
	} {
		for method := range reflect.PointerTo(zero).Methods() {
			t.Run(zero.Name()+"."+method.Name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { assertInert(t, reflect.New(zero), method.Name) })
			})
		}
	}
}

// assertInert calls a method with good arguments, and then the methods of any lock that it returns.
func assertInert(t *testing.T, receiver reflect.Value, name string) {
	method := receiver.MethodByName(name)
	var arguments, results []reflect.Value
	for parameter := range method.Type().Ins() {
		arguments = append(arguments, goodArgument(t, parameter))
	}
	if method.Type().IsVariadic() {
		arguments = arguments[:len(arguments)-1]
	}
	require.NotPanics(t, func() { results = method.Call(arguments) }, name)

	for _, result := range results {
		switch value := result.Interface().(type) {
		case error:
			require.ErrorIs(t, value, redlock.ErrInvalid, name)
		case nil:
			assert.True(t, slices.Contains([]string{"Close", "Shutdown", "Unlock"}, name), "%s claims to have succeeded", name)
		case context.Context:
			require.Error(t, value.Err(), "a live context says that a lock is held")
			assert.True(t, isClosed(value.Done()))
		case iter.Seq2[*redlock.Holder, error]:
			require.NotPanics(t, func() {
				for _, err := range value {
					require.ErrorIs(t, err, redlock.ErrInvalid, name)
				}
			})
		case clock.Timer:
			assert.NotPanics(t, func() { value.Reset(time.Hour); value.Stop() })
		case *redlock.Locker, *redlock.RWMutex, *redlock.Election:
			for next := range result.Type().Methods() {
				assertInert(t, result, next.Name)
			}
		}
	}
}

func goodArgument(t *testing.T, parameter reflect.Type) reflect.Value {
	if parameter.Kind() == reflect.Func {
		return reflect.MakeFunc(parameter, func([]reflect.Value) (results []reflect.Value) {
			t.Error("the function was run")
			for result := range parameter.Outs() {
				results = append(results, reflect.Zero(result))
			}
			return results
		})
	}
	for _, candidate := range []any{t.Context(), "a", []string{"a", "b"}, 2, time.Minute} {
		if value := reflect.ValueOf(candidate); value.Type().AssignableTo(parameter) {
			return value
		}
	}
	return reflect.Zero(parameter)
}
