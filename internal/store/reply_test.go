package store

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/internal/transport"
)

var (
	mutex = NewClaim(Exclusive, "a")

	plainTake  = mutex.Take(someValue, time.Second, Last)
	scriptTake = mutex.Retake(someValue, time.Second, Last)
	fence      = mutex.Fence("", someValue, 5)
	inspect    = Inspect("a")
	update     = UpdateRecord("", "list", nil, nil)
	questions  = []Question{plainTake, scriptTake, fence, inspect, update, mutex.MarkDone(0, 0), FilterLocks([]string{"a"})}
)

// replyOf reads a reply from JSON, in which "+OK" is a status and "-ERR" an error.
func replyOf(tb testing.TB, text string) transport.Reply {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	require.NoError(tb, decoder.Decode(&value))
	value = asRedigoGivesIt(value)
	if err, refused := value.(redis.Error); refused {
		return transport.Reply{Err: err}
	}
	return transport.Reply{Value: value}
}

func asRedigoGivesIt(value any) any {
	switch value := value.(type) {
	case json.Number:
		number, _ := value.Int64()
		return number
	case string:
		if status, ok := strings.CutPrefix(value, "+"); ok {
			return status
		}
		if message, ok := strings.CutPrefix(value, "-"); ok {
			return redis.Error(message)
		}
		return []byte(value)
	case []any:
		for i := range value {
			value[i] = asRedigoGivesIt(value[i])
		}
		return value
	default:
		return nil
	}
}

func answerOf(t *testing.T, question Question, text string) Answer {
	t.Helper()
	answer, err := question.Read(replyOf(t, text))
	require.NoError(t, err)
	return answer
}

var replies = []struct {
	question Question
	text     string
	yes      bool
	err      error
}{
	{plainTake, `"+OK"`, true, nil},
	{plainTake, `null`, false, nil},
	{plainTake, `"-OOM"`, false, redis.Error("OOM")},
	{plainTake, `"+QUEUED"`, false, transport.ErrNonsense},
	{plainTake, `"OK"`, false, transport.ErrNonsense},
	{plainTake, `1`, false, transport.ErrNonsense},
	{scriptTake, `1`, true, nil},
	{scriptTake, `0`, false, nil},
	{scriptTake, `[0, 250, "rl1:permits:3", "2"]`, false, nil},
	{scriptTake, `2`, false, transport.ErrNonsense},
	{scriptTake, `"+OK"`, false, transport.ErrNonsense},
	{scriptTake, `null`, false, transport.ErrNonsense},
	{scriptTake, `[]`, false, transport.ErrNonsense},
	{scriptTake, `[[1]]`, false, transport.ErrNonsense},
	{fence, `0`, true, nil},
	{fence, `-1`, false, nil},
	{fence, `9007199254740990`, true, nil},
	{fence, `9007199254740991`, false, transport.ErrNonsense},
	{fence, `-9223372036854775808`, false, transport.ErrNonsense},
	{fence, `"7"`, false, transport.ErrNonsense},
	{fence, `[1]`, false, transport.ErrNonsense},
	{inspect, `[1, 2, "x", 900, "value"]`, true, nil},
	{inspect, `[1, 2]`, false, transport.ErrNonsense},
	{update, `[1, 5000, "", "", "identity", "id", "since", "4000", "founding:list", "rl1:a,b"]`, true, nil},
	{update, `["0", ["a", "a~redlock:queue"]]`, false, transport.ErrNonsense},
}

func TestOnlyAReplyOfTheRightShapeIsAnAnswer(t *testing.T) {
	for _, r := range replies {
		answer, err := r.question.Read(replyOf(t, r.text))
		assert.Equal(t, r.err, err, r.text)
		assert.Equal(t, r.yes, answer.Yes, r.text)
	}
}

func TestARepeatedSetIsAskedAndReadAsAScript(t *testing.T) {
	assert.Equal(t, scriptTake.Command, *plainTake.Again())
	assert.Equal(t, fence.Command, *fence.Again())

	answer, err := plainTake.Read(transport.Reply{Value: int64(1), Repeat: true})
	require.NoError(t, err)
	assert.Equal(t, Answer{Yes: true, Repeat: true}, answer)
}

func TestACounterIsReadFromAYesAndFromANo(t *testing.T) {
	assert.Equal(t, int64(7), answerOf(t, fence, `7`).Number())
	assert.Equal(t, int64(7), answerOf(t, fence, `-8`).Number())
}

func TestARefusalSaysWhatItKnows(t *testing.T) {
	assert.Equal(t, Refusal{250 * time.Millisecond, "rl1:permits:3", "2"}, answerOf(t, scriptTake, `[0, 250, "rl1:permits:3", "2"]`).Refusal())
	assert.Equal(t, Refusal{Wait: -1}, answerOf(t, plainTake, `null`).Refusal())
	assert.Greater(t, answerOf(t, scriptTake, `[0, 9223372036854775807, "", ""]`).Refusal().Wait, 100*365*24*time.Hour)
}

func TestContentsPairValuesWithTheirLives(t *testing.T) {
	assert.Equal(t,
		Contents{Kind: Read, Waiters: 2, Copies: []Copy{{"one", 900 * time.Millisecond}, {"two", -time.Millisecond}}},
		answerOf(t, inspect, `[1, 2, "rl1:read", 900, "one", -1, "two", "no life"]`).Contents())
}

func TestARecordHasItsAgeAndFoundings(t *testing.T) {
	record, err := answerOf(t, update, `[1, 5000, "OOM", "g", "identity", "id", "since", "4000", "founding:list", "rl1:a,b", "later", "field",
		"generation", "g", "born", "3000", "founders:list", "rl2:", "marks:list", "g", "notes", "ab 3 2000 1000 9000\ncd 1 2000 1 2"]`).Record()
	require.NoError(t, err)
	assert.Equal(t, Record{
		Now: 5 * time.Second, Stamp: "id", StampAge: time.Second, Generation: Generation{ID: "g"}, Age: 2 * time.Second, TableID: "g",
		Foundings: map[string]Founding{"list": {Generations: []string{}, RunIDs: []string{"a", "b"}}}, Restored: map[string]string{"list": "g"},
		Notes: []Note{{List: "ab", Size: 3, Guard: 2 * time.Second, Age: 4 * time.Second, Life: 4 * time.Second}}, Unstored: redis.Error("OOM"),
	}, record)
}

func TestARecordWithAForeignValueIsAnError(t *testing.T) {
	for _, text := range []string{`[1, 5000, "", "", "since", "noon"]`, `[1, 5000, "", "", "founding:list", "rl2:a"]`} {
		_, err := answerOf(t, update, text).Record()
		assert.ErrorContains(t, err, "foreign value", text)
	}
}

func TestHelperKeysAreNotTakenForLocks(t *testing.T) {
	keys, cursor, err := ReadPage(replyOf(t, `["17", ["a", "a~redlock:queue", "b"]]`))
	require.NoError(t, err)
	assert.Equal(t, redis.Args{"a", "b"}, FilterLocks(keys).Keys)
	assert.Equal(t, "17", cursor)

	for _, text := range []string{`"-NOPERM"`, `1`, `["0"]`, `["0", 1]`} {
		_, _, err := ReadPage(replyOf(t, text))
		assert.Error(t, err, text)
	}
}

func FuzzReply(f *testing.F) {
	for _, r := range replies {
		f.Add(r.text, false)
		f.Add(r.text, true)
	}
	f.Fuzz(func(t *testing.T, text string, repeat bool) {
		if !json.Valid([]byte(text)) {
			t.Skip("it stands for no reply")
		}
		reply := replyOf(t, text)
		reply.Repeat = repeat
		verdict := reply.Value
		if fields, _ := verdict.([]any); len(fields) > 0 {
			verdict = fields[0]
		}
		for _, question := range questions {
			answer, err := question.Read(reply)
			if answer.Yes && question.counter {
				require.NoError(t, err)
				require.Equal(t, reply.Value, answer.Number())
			} else if answer.Yes {
				require.NoError(t, err)
				require.Contains(t, []any{"OK", int64(1)}, verdict)
			}
			require.GreaterOrEqual(t, answer.Refusal().Wait, -time.Millisecond)
			require.LessOrEqual(t, len(answer.Keys()), len(text))
		}
		if answer, err := fence.Read(reply); err == nil {
			require.Less(t, answer.Number()+1, int64(1)<<53)
		}
		if answer, err := inspect.Read(reply); err == nil {
			require.LessOrEqual(t, len(answer.Contents().Copies), len(text))
		}
		if answer, err := update.Read(reply); err == nil {
			record, _ := answer.Record()
			require.GreaterOrEqual(t, record.Age, time.Duration(0))
		}
		keys, _, _ := ReadPage(reply)
		require.NotContains(t, fmt.Sprint(FilterLocks(keys).Keys), Marker)
	})
}
