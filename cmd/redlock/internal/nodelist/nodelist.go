// Package nodelist reads a list of node addresses as people write it.
//
// No error quotes the list, since any part of a malformed one may be a password.
package nodelist

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	maxBytes      = 1 << 20
	byteOrderMark = '\uFEFF'
)

var (
	lineEnd     = regexp.MustCompile(`\r\n|\r|\n`)
	commandLine = regexp.MustCompile(`^\s*((?:redis|valkey)-cli\s+-.*?)(\s+#.*)?\s*$`)
	setting     = regexp.MustCompile(`^\w+=`)
	plainWord   = regexp.MustCompile(`^[\pL-]+$`)
)

// Parse splits a list at commas and white space. It drops quotes around entries,
// and comments from a # or // that starts an entry to the end of its line.
// A redis-cli line is one entry, and so is a host with its ",name=value" settings.
func Parse(list string) ([]string, error) {
	lines, err := parseLines(list)
	return slices.Concat(lines...), err
}

// ParseFile also refuses a title or a heading, whose words would pass for host names.
func ParseFile(text string) ([]string, error) {
	lines, err := parseLines(text)
	all := slices.Concat(lines...)
	isWord := func(entry string) bool { return plainWord.MatchString(entry) && entry != "localhost" }
	onlyWords := !slices.ContainsFunc(all, func(entry string) bool { return !isWord(entry) })
	for i, entries := range lines {
		if slices.ContainsFunc(entries, isWord) && (!onlyWords || 1 < len(entries) && len(entries) < len(all)) {
			return nil, fmt.Errorf("line %d has a word that may not be a host; start a title or a remark with #, and write a host as host:6379", i+1)
		}
	}
	return all, err
}

func parseLines(list string) ([][]string, error) {
	if len(list) > maxBytes {
		return nil, fmt.Errorf("the node list is longer than %d bytes", maxBytes)
	}
	var lines [][]string
	count, texts := 0, lineEnd.Split(list, -1)
	for i, text := range texts {
		entries := split(text)
		for _, entry := range entries {
			count++
			if fault := misreading(entry); fault != "" && len(texts) > 1 {
				return nil, fmt.Errorf("line %d: node %d %s", i+1, count, fault)
			} else if fault != "" {
				return nil, fmt.Errorf("node %d %s", count, fault)
			}
		}
		lines = append(lines, entries)
	}
	return lines, nil
}

func split(line string) (entries []string) {
	if match := commandLine.FindStringSubmatch(line); match != nil {
		return match[1:2]
	}
	inSettings := false
	for entry := range strings.FieldsFuncSeq(line, separates) {
		entry = strings.Trim(entry, `"'`)
		switch {
		case strings.HasPrefix(entry, "#") || strings.HasPrefix(entry, "//"):
			return entries
		case entry == "":
		// What follows a setting and has no port may be the rest of a password.
		case entries != nil && setting.MatchString(entry) || inSettings && !strings.Contains(entry, ":"):
			entries[len(entries)-1] += "," + entry
			inSettings = true
		default:
			entries, inSettings = append(entries, entry), false
		}
	}
	return entries
}

func separates(r rune) bool { return r == ',' || r == byteOrderMark || unicode.IsSpace(r) }

// misreading catches entries that could pass for a host name. A node too many
// would silently change the size of the quorum.
func misreading(entry string) string {
	if commandLine.MatchString(entry) {
		return ""
	}
	entry, _, _ = strings.Cut(entry, ",")
	afterLogin := entry[strings.LastIndexByte(entry, '@')+1:]
	switch {
	case strings.Trim(entry, ":0123456789") == "" && strings.Count(entry, ":") < 2:
		return "is a port without a host; write host:port, with no space"
	case strings.HasPrefix(entry, "-") || strings.TrimLeft(entry, "0123456789") == ".":
		return "is a list's bullet or number; list only addresses, separated by commas, spaces or line ends"
	case strings.HasSuffix(entry, ":") && !strings.Contains(entry, "::"):
		return "ends with a colon; write host:port, with no space"
	case strings.Contains(afterLogin, ";") || strings.Count(entry, "://") > 1:
		return "runs into the next; separate addresses with commas, spaces or line ends"
	}
	return ""
}
