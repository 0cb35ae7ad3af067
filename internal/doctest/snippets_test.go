package doctest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fragmentFile is all that a fragment may take for granted. It takes more imports, and a function.
const fragmentFile = `package fragment

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"log"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
	"github.com/goredlock/go-redlock/redlock/redlocktest"
	%s
)

var (
	ctx        context.Context
	client     *redlock.Client
	lease      *redlock.Lease
	nodes      []string
	work       func(context.Context) error
	db         *sql.DB
	tlsConfig  *tls.Config
	redigoPool *redis.Pool
	t          *testing.T

	_ = []any{errors.Is, log.Print, slog.Info, http.Error, strconv.Itoa, strings.Cut, time.Now, pool.Open, redlocktest.New}
)

%s
`

// adapters has the import, if any, that a fragment gets beside each adapter.
var adapters = map[string]string{
	"redlockotel":    "",
	"redlockgocron":  `"github.com/go-co-op/gocron/v2"`,
	"redlockgoredis": `"github.com/redis/go-redis/v9"`,
}

var packageClause = regexp.MustCompile(`(?m)^package \w+`)

func TestGoBlocksCompile(t *testing.T) {
	blocks := 0
	for _, p := range readPages(t) {
		for _, s := range p.snippets {
			blocks++
			t.Run(fmt.Sprintf("%s:%d", filepath.Base(p.path), s.line), func(t *testing.T) {
				output, err := compile(t, p, s)
				require.NoError(t, err, output)
			})
		}
	}
	require.Positive(t, blocks)
}

func TestBrokenBlocksFailAtTheirLine(t *testing.T) {
	p := readPage(t, "testdata/broken.md")
	complaints := []string{`broken\.md:8:.* undefined: log`, `broken\.md:12:.* client\.Latch undefined`}
	require.Len(t, p.snippets, len(complaints))
	for i, s := range p.snippets {
		output, err := compile(t, p, s)
		require.Error(t, err)
		assert.Regexp(t, complaints[i], output)
	}
}

// compile builds a snippet from outside the module that it needs, so internal packages are closed to it.
func compile(t *testing.T, p page, s snippet) (output string, err error) {
	t.Helper()
	module, imports := root, ""
	for adapter, adapted := range adapters {
		if strings.Contains(s.code, adapter+".") {
			module, imports = filepath.Join(root, adapter), `"github.com/goredlock/go-redlock/`+adapter+`";`+adapted
		}
	}
	source := fmt.Sprintf("//line %s:%d\n%s", filepath.Base(p.path), s.line, s.code)
	if !packageClause.MatchString(s.code) {
		if !strings.HasPrefix(s.code, "func ") {
			source = "func fragment() error {\n" + source + "return nil\n}"
		}
		source = fmt.Sprintf(fragmentFile, imports, source)
		if strings.Contains(imports, "go-redis") { // Both packages are named redis.
			source = strings.NewReplacer(`"github.com/gomodule/redigo/redis"`, "", "redigoPool *redis.Pool", "rdb redis.UniversalClient").Replace(source)
		}
	}
	file := filepath.Join(t.TempDir(), "snippet.go")
	require.NoError(t, os.WriteFile(file, []byte(source), 0o600))
	said, err := exec.CommandContext(t.Context(), "go", "build", "-C", module, "-o", os.DevNull, file).CombinedOutput()
	return string(said), err
}
