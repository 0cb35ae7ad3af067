package embedded

import (
	"crypto/sha1" //nolint:gosec // Redis names a script by its SHA-1.
	"encoding/hex"
	"reflect"
	"strconv"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// A script is compiled Lua. It never changes, so all nodes share it.
type script struct {
	hash string
	code *lua.FunctionProto
}

// mostCompiled bounds the cache, since each run id gets a script of its own.
const mostCompiled = 1000

// compiled holds the scripts by source.
var compiled = struct {
	sync.Mutex
	scripts map[string]*script
}{scripts: map[string]*script{}}

func compile(source string) (*script, error) {
	const chunkName = "user_script"
	compiled.Lock()
	defer compiled.Unlock()
	if s := compiled.scripts[source]; s != nil {
		return s, nil
	}
	statements, err := parse.Parse(strings.NewReader(source), chunkName)
	if err != nil {
		return nil, err
	}
	evaluateBeforeAssigning(reflect.ValueOf(statements))
	code, err := lua.Compile(statements, chunkName)
	if err != nil {
		return nil, err
	}
	if len(compiled.scripts) == mostCompiled {
		clear(compiled.scripts)
	}
	compiled.scripts[source] = &script{hash: sha1Hex(source), code: code}
	return compiled.scripts[source], nil
}

func sha1Hex(text string) string {
	sum := sha1.Sum([]byte(text)) //nolint:gosec // See the import.
	return hex.EncodeToString(sum[:])
}

// load returns the script, or else the refusal.
func (n *Node) load(source string) (*script, reply) {
	s, err := compile(source)
	if err != nil {
		return nil, errorReply("ERR Error compiling script (new function): " + err.Error())
	}
	n.scripts[s.hash] = s
	return s, ""
}

func (c *conn) eval(byHash bool, text, keyCount string, args []string) reply {
	keys, err := strconv.Atoi(keyCount)
	if err != nil || keys < 0 || keys > len(args) {
		return errorReply("ERR Number of keys must be from 0 to the number of args")
	}
	var s *script
	refusal := reply("-NOSCRIPT No matching script. Please use EVAL.\r\n")
	if byHash {
		s = c.node.scripts[strings.ToLower(text)]
	} else {
		s, refusal = c.node.load(text)
	}
	if s == nil {
		return refusal
	}
	return interpret(s, c, args[:keys], args[keys:])
}

func (n *Node) manageScripts(action string, args []string) reply {
	switch {
	case action == "FLUSH":
		clear(n.scripts)
		return okReply
	case action == "LOAD" && len(args) == 1:
		s, refusal := n.load(args[0])
		if s == nil {
			return refusal
		}
		return bulkReply(s.hash)
	}
	return errorReply("ERR the embedded node supports only SCRIPT FLUSH and SCRIPT LOAD")
}
