package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/display"
	"github.com/goredlock/go-redlock/internal/transport"
	"github.com/goredlock/go-redlock/redlock"
)

// hideSecrets blanks what may be a node's URL in a complaint that quotes the command line.
func hideSecrets(complaint string) string {
	words := strings.Fields(complaint)
	for i, word := range words {
		if strings.Contains(word, "://") || strings.Contains(word, "@") {
			words[i] = "(an address)"
		}
	}
	return strings.Join(words, " ")
}

// reason words a library error for the command line, where options are flags.
func reason(err error) string {
	text := strings.NewReplacer(
		"redlock: ", "",
		"WithGuardTime", "--guard-time",
		"a longer period", "a longer --once-per",
		"UnsafeNoGuard", "--unsafe-no-guard",
		"UnsafeAllowEviction", "--unsafe-allow-eviction",
		"UnsafeAllowUnknownUptime", "--unsafe-allow-unknown-uptime",
		" ("+context.DeadlineExceeded.Error()+")", "",
	).Replace(err.Error())
	if transport.HasCode(err, "NOAUTH") || transport.HasCode(err, "WRONGPASS") {
		text += " Give the password in the URL, or else in REDLOCK_PASSWORD or with --password-file."
	}
	if errors.Is(err, redlock.ErrClock) {
		text += ". The command did not run; 'redlock doctor' compares this host's clock with the nodes'."
	}
	return text
}

func warnf(format string, args ...any) {
	display.NewScreen(os.Stderr).Linef(display.Plain, "redlock: "+format, args...)
}
