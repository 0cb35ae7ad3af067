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

// withTable has the form that each script takes on a node that may evict.
var withTable = map[*transport.Script]*transport.Script{}

func newScript(body string) *transport.Script {
	script := transport.NewScript(lua("time", "no_table") + body)
	withTable[script] = transport.NewScript(lua("time", "table") + body)
	return script
}

var (
	takeScript    = newScript(lua("claim", "queue", "take"))
	releaseScript = newScript(lua("claim", "queue", "release"))
	freeScript    = newScript("local function load_serve()\n" + lua("claim", "queue") + "return serve end\n" + lua("free"))
	leaveScript   = newScript(lua("claim", "queue", "leave"))
	inspectScript = newScript(lua("claim", "queue", "inspect"))
	renewScript   = newScript(lua("claim", "renew"))
	breakScript   = newScript(lua("claim", "replace", "break"))
	resumeScript  = newScript(lua("claim", "replace", "resume"))
	fenceScript   = newScript(lua("claim", "fence"))
	filterScript  = newScript(lua("claim", "filter"))
	doneScript    = newScript(lua("done"))

	setScript        = transport.NewScript(lua("time", "table", "set"))
	recordScript     = transport.NewScript(lua("time", "table", "record"))
	generationScript = transport.NewScript(lua("time", "generation"))
	evidenceLua      = lua("evidence")
)

// KeepTable has a session's commands keep the table, as they must on a node that may
// evict. With bareSet, a plain grant is left out of it.
func KeepTable(session *transport.Session, prefix string, bareSet bool) {
	session.SharedKey = tableKey(prefix)
	session.Substitute = func(command *transport.Command) *transport.Script {
		if command.Name == "SET" && !bareSet {
			return setScript
		}
		return withTable[command.Script]
	}
}

// Evidence returns the command that reads a node's generation, and the one that must
// have run before it. The script is the server process's own, so that another server
// behind the same connection lacks it, even if it has a copy of the data.
func Evidence(prefix, runID string, evicting bool) (read, load *transport.Command) {
	keys := redis.Args{1, recordKey(prefix)}
	if evicting {
		keys = redis.Args{2, recordKey(prefix), tableKey(prefix)}
	}
	script := transport.NewScript(fmt.Sprintf("%s-- %x", evidenceLua, runID))
	return &transport.Command{Name: "EVALSHA", Args: append(redis.Args{script.Hash()}, keys...)},
		&transport.Command{Name: "EVAL", Args: append(redis.Args{script.Source()}, keys...)}
}
