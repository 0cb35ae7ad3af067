package store

import (
	"embed"
	"fmt"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/transport"
)

//go:embed lua
var sources embed.FS

// lua returns the text of these files in a row.
func lua(names ...string) (text string) {
	for _, name := range names {
		source, _ := sources.ReadFile("lua/" + name + ".lua") // A wrong name fails every test of its script.
		text += string(source)
	}
	return text
}

// newScript returns a script that keeps the table, where there is one. It must get [TableKey] after its other keys.
func newScript(body string) *transport.Script {
	return transport.NewScript(lua("time", "table") + body)
}

var (
	takeScript    = newScript(lua("claim", "queue", "take"))
	releaseScript = newScript(lua("claim", "queue", "release"))
	freeScript    = transport.NewScript("local function load_rest()\n" + lua("time", "table", "claim", "queue") + "return restore_all, forget, serve end\n" + lua("free"))
	leaveScript   = newScript(lua("claim", "queue", "leave"))
	inspectScript = newScript(lua("claim", "queue", "inspect"))
	renewScript   = newScript(lua("claim", "renew"))
	breakScript   = newScript(lua("claim", "replace", "break"))
	resumeScript  = newScript(lua("claim", "replace", "resume"))
	fenceScript   = newScript(lua("claim", "fence"))
	filterScript  = newScript(lua("claim", "filter"))
	doneScript    = newScript(lua("done"))

	setScript        = newScript(lua("set"))
	recordScript     = newScript(lua("record"))
	generationScript = newScript(lua("generation"))
	evidenceLua      = lua("evidence")
)

// SetWithTable returns the script that takes the place of a plain SET on a node that may evict.
func SetWithTable() *transport.Script { return setScript }

// Evidence returns the command that reads a node's generation, and the one that must
// have run before it. The script is the server process's own, so that another server
// behind the same connection lacks it, even if it has a copy of the data.
func Evidence(prefix, runID string, evicting bool) (read, load *transport.Command) {
	keys := redis.Args{1, recordKey(prefix)}
	if evicting {
		keys = redis.Args{2, recordKey(prefix), TableKey(prefix)}
	}
	script := transport.NewScript(fmt.Sprintf("%s-- %x", evidenceLua, runID))
	return &transport.Command{Name: "EVALSHA", Args: append(redis.Args{script.Hash()}, keys...)},
		&transport.Command{Name: "EVAL", Args: append(redis.Args{script.Source()}, keys...)}
}
