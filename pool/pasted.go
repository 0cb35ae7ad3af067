package pool

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"
)

// This file reads the addresses that are not URLs, as providers' dashboards show them.

var (
	connectionString = regexp.MustCompile(`^[^/?@=]+,\s*\w+\s*=`)
	commandLine      = regexp.MustCompile(`^(redis|valkey)-cli\s`)
	// shellWord has no spelling whose meaning depends on the shell.
	shellWord = regexp.MustCompile(`^\s+(?:'([^']*)'|"([^"$\\]*)"|([^\s'"$\\]+))`)
	flagName  = regexp.MustCompile(`^--?[a-z-]{1,20}$`)
)

// parseConnectionString reads StackExchange.Redis's "host:6380,password=secret,ssl=True", which escapes nothing.
func parseConnectionString(address string) (*url.URL, parameters, error) {
	parts := strings.Split(address, ",")
	p, previous := parameters{}, ""
	for _, part := range parts[1:] {
		name, value, ok := strings.Cut(part, "=")
		if name = strings.TrimSpace(name); !ok && name == "" {
			continue
		} else if !ok {
			return nil, nil, errors.New("a connection string takes one host and then name=value pairs; " +
				"otherwise write rediss://:PASSWORD@host:6380, and " + escapeHint)
		}
		if err := p.add(name, strings.TrimSpace(value), previous, false); err != nil {
			return nil, nil, err
		}
		previous = name
	}
	u := &url.URL{Scheme: "redis", Host: strings.TrimSpace(parts[0])}
	if u.Port() == "" && strings.EqualFold(url.Values(p).Get("tls"), "true") {
		u.Host += ":6380"
	}
	return u, p, nil
}

// parseCommandLine reads the flags with which redis-cli connects.
func parseCommandLine(line string) (*url.URL, parameters, error) {
	flags, err := commandLineFlags(line)
	if err != nil {
		return nil, nil, err
	}
	u, p := &url.URL{Scheme: "redis", Host: net.JoinHostPort(cmp.Or(flags["-h"], "127.0.0.1"), flags["-p"])}, parameters{}
	if address := cmp.Or(flags["-u"], flags["-s"]); address != "" {
		if flags["-h"]+flags["-p"] != "" || flags["-u"] != "" && flags["-s"] != "" {
			return nil, nil, errors.New("the redis-cli line names its server twice; give -u, or -s, or -h and -p")
		}
		if u, p, err = parseURL(address); err != nil {
			return nil, nil, err
		}
	}
	for _, pair := range [...][2]string{
		{"-a", "password"}, {"--pass", "password"}, {"--user", "username"}, {"-n", "db"}, {"--tls", "tls"}, {"--insecure", "skip_verify"},
	} {
		if value, ok := flags[pair[0]]; ok {
			err = cmp.Or(err, p.add(pair[1], value, "", true))
		}
	}
	return u, p, err
}

func commandLineFlags(line string) (map[string]string, error) {
	const useURL = "write a URL, as in rediss://:PASSWORD@host:6379"
	flags, awaited := map[string]string{}, ""
	for rest := line[strings.Index(line, "-cli")+len("-cli"):]; rest != ""; {
		match := shellWord.FindStringSubmatch(rest)
		if match == nil {
			return nil, errors.New("the redis-cli line has a variable, an escape or a stray quote; " + useURL)
		}
		word := match[1] + match[2] + match[3]
		if rest = rest[len(match[0]):]; awaited != "" {
			flags[awaited], awaited = word, ""
			continue
		}
		switch word {
		case "-u", "-h", "-p", "-s", "-a", "--pass", "--user", "-n":
			awaited = word
		case "--tls", "--insecure", "-c", "-2", "-3", "--no-auth-warning":
			flags[word] = "true"
		default:
			if !flagName.MatchString(word) {
				return nil, errors.New("the redis-cli line has a word that is not a flag; " + useURL)
			}
			return nil, fmt.Errorf("redis-cli's %s is not supported; %s, and %s", word, useURL, tlsHint)
		}
	}
	if awaited != "" {
		return nil, fmt.Errorf("redis-cli's %s needs a value", awaited)
	}
	return flags, nil
}
