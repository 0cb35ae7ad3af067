package store

import (
	"bytes"
	"io/fs"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// On a 32-bit server, Lua's integer conversions cut a number to 32 bits, and a time in milliseconds has 41.
func TestNoScriptFormatsALargeNumberAsACInteger(t *testing.T) {
	const rangeChecked = "if number > -2e9 and number < 2e9 then return string.format('%d', number) end"
	var (
		// Patterns have %d too, so only the first argument of format is searched.
		call    = regexp.MustCompile(`\bformat\b(?:\(\s*('[^']*'|"[^"]*")\s*,)?`)
		comment = regexp.MustCompile(`(?m)(^|\s)-- .*$`)
		integer = regexp.MustCompile(`%[-+ #0-9.]*[diouxX]`)
	)
	files, err := fs.Glob(sources, "lua/*")
	require.NoError(t, err)
	calls := 0
	for _, file := range files {
		source, err := sources.ReadFile(file)
		require.NoError(t, err)
		source = bytes.ReplaceAll(source, []byte(rangeChecked), nil)
		for _, match := range call.FindAllSubmatch(comment.ReplaceAll(source, nil), -1) {
			calls++
			assert.NotEmpty(t, match[1], "%s: give string.format a literal, so that it can be checked", file)
			assert.NotRegexp(t, integer, string(match[1]), "%s: use %%.0f", file)
		}
	}
	assert.Positive(t, calls)
}
