package nodelist

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/goredlock/go-redlock/pool"
)

var untidyLists = []string{
	"a:1,b:2,c:3",
	"a:1 b:2\tc:3",
	" a:1 , b:2,,c:3, ",
	"a:1\r\nb:2\r\n\r\nc:3\r\n",
	"a:1\rb:2\rc:3",
	"\uFEFFa:1\u00a0b:2\nc:3",
	`"a:1,b:2,c:3"`,
	`'a:1', "b:2", "", 'c:3'`,
	"# production, since May\na:1 # rack 4\n#d:4\nb:2\nc:3",
	"// production\na:1 // rack 4\nb:2 c:3",
	"REDIS://a:1,Redis://B:2/,valkey://c:3/0",
	"a:1,password=p;w=,ssl=True, b:2,ssl=True\nredis-cli -h c -p 3 -a 'p, w' # rack 4",
}

func TestUntidyListsNameTheSameNodes(t *testing.T) {
	for _, list := range untidyLists {
		addresses, err := Parse(list)
		require.NoError(t, err, list)
		var names []string
		for _, address := range addresses {
			node, err := pool.Open(address)
			require.NoError(t, err, list)
			names = append(names, node.String())
		}
		assert.Equal(t, []string{"a:1", "b:2", "c:3"}, names, list)
	}
}

func TestAmbiguousListsAreRefusedWithoutBeingQuoted(t *testing.T) {
	for list, want := range map[string]string{
		"hunter2 6379":                     "node 2 is a port without a host",
		"hunter2: 6379":                    "node 1 ends with a colon",
		"- hunter2:1\n- b:2":               "node 1 is a list's bullet or number",
		"1. hunter2:1\n2. b:2":             "node 1 is a list's bullet or number",
		"hunter2:1;b:2":                    "node 1 runs into the next",
		"redis://:hunter2@a;redis://:x@b":  "node 1 runs into the next",
		strings.Repeat("hunter2,", 200000): "longer than",
	} {
		_, err := Parse(list)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAFilesTitleIsRefusedByItsLine(t *testing.T) {
	for text, line := range map[string]string{
		"Redis lock nodes\na:1\nb:2\nc:3": "line 1 ",
		"\r\nhost\r\nredis1\r\nredis2":    "line 2 ",
		"Redis lock nodes\nalpha\nbeta":   "line 1 ",
		"a:1\nb:2 primary":                "line 2 ",
		"a:1\n\nTotal 2":                  "line 3: ",
	} {
		_, err := ParseFile(text)
		require.ErrorContains(t, err, line, text)
	}
	for _, text := range append(untidyLists, "alpha\nbeta\ngamma", "alpha, beta, gamma", "localhost\nredis2\nc:3") {
		addresses, err := ParseFile(text)
		require.NoError(t, err, text)
		assert.Len(t, addresses, 3, text)
	}
}

func TestAnAddressesOwnLoginIsSeenInEveryForm(t *testing.T) {
	for address, want := range map[string][2]bool{
		"a:1":                                   {false, false},
		"/run/r.sock":                           {false, false},
		"rediss+cluster://other@a":              {true, false},
		"redis://:own@a":                        {false, true},
		"redis://u:o@wn@a":                      {true, true},
		"redis://a?username=u&password=own":     {true, true},
		"a:1,password=own,ssl=True":             {false, true},
		"redis-cli -h a --user u -a own":        {true, true},
		"redis+sentinel://:own@s?master_name=m": {false, true},
		"redis+sentinel://s?master_name=m&sentinel_password=theirs": {false, false},
		"redis://watch:theirs@s?master_name=m":                      {false, false},
	} {
		user, password := OwnLogin(address)
		assert.Equal(t, want, [2]bool{user, password}, address)
	}
}

func FuzzParse(f *testing.F) {
	for _, list := range append(untidyLists, "redis://u:p;w@[::1]:1/2", "/run/r.sock", "a 6379") {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		addresses, err := Parse(list)
		if err != nil {
			return
		}
		again, err := Parse(strings.Join(addresses, "\n"))
		require.NoError(t, err)
		require.Equal(t, addresses, again, "a clean list reads as itself")
	})
}
