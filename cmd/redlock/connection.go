package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/goredlock/go-redlock/cmd/redlock/internal/nodelist"
	"github.com/goredlock/go-redlock/pool"
	"github.com/goredlock/go-redlock/redlock"
)

const noGuardVariable = "REDLOCK_UNSAFE_NO_GUARD"

var errNoNodes = errors.New("no nodes are named; use --nodes host1:6379,host2:6379,host3:6379, --nodes-file or REDLOCK_NODES")

// A connection is the flags that all commands share.
type connection struct {
	nodes              []string
	nodesFile          string
	user, passwordFile string
	caFile, certFile   string
	keyFile            string
	prefix             string
	guardTime          duration
	noGuard            bool
	allowEviction      bool
	allowUnknownUptime bool
	changed            func(flag string) bool
}

func (c *connection) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.SortFlags = false
	c.changed = flags.Changed
	flags.StringArrayVar(&c.nodes, "nodes", nil, "the nodes, as a `LIST` of host:port or URLs ($REDLOCK_NODES)")
	flags.StringVar(&c.nodesFile, "nodes-file", "", "read the list of nodes from `FILE`")
	flags.StringVar(&c.user, "user", "", "ACL user `NAME` ($REDLOCK_USER)")
	flags.StringVar(&c.passwordFile, "password-file", "", "read the password from `FILE` ($REDLOCK_PASSWORD)")
	flags.StringVar(&c.caFile, "tls-ca", "", "use TLS, and trust only the authorities in `FILE`")
	flags.StringVar(&c.certFile, "tls-cert", "", "use TLS, and present the certificate in `FILE`")
	flags.StringVar(&c.keyFile, "tls-key", "", "the certificate's key `FILE`, if it has its own")
	flags.StringVar(&c.prefix, "prefix", "", "put `TEXT` before every key ($REDLOCK_PREFIX)")
	c.guardTime = duration(redlock.DefaultGuardTime)
	flags.Var(&c.guardTime, "guard-time", fmt.Sprintf("how long a node that lost data has no vote, at least %v", redlock.MinGuardTime))
	flags.BoolVar(&c.noGuard, "unsafe-no-guard", false, "count nodes that have just lost data ($"+noGuardVariable+")")
	flags.BoolVar(&c.allowEviction, "unsafe-allow-eviction", false, "do not protect locks from eviction")
	flags.BoolVar(&c.allowUnknownUptime, "unsafe-allow-unknown-uptime", false, "count nodes whose restarts cannot be seen")
	root.MarkFlagsMutuallyExclusive("nodes", "nodes-file")
}

// with runs work on a client for the nodes, until it ends or is interrupted.
func (c *connection) with(cmd *cobra.Command, work func(context.Context, *redlock.Client) error) error {
	client, err := c.open()
	if err != nil {
		return err
	}
	defer closeClient(client)
	return interruptibly(cmd.Context(), catchSignals(), func(ctx context.Context) error { return work(ctx, client) })
}

// closeClient ignores failure: whatever Close could not clean up expires.
func closeClient(client *redlock.Client) { _ = client.Close() }

func (c *connection) open(options ...redlock.Option) (*redlock.Client, error) {
	pools, err := c.pools()
	if err != nil {
		return nil, exitError{exitUsage, err}
	}
	guard, err := c.guard()
	if err != nil {
		return nil, err
	}
	options = append(options, redlock.WithPrefix(c.setting("prefix", c.prefix, "REDLOCK_PREFIX")), redlock.WithGuardTime(time.Duration(c.guardTime)))
	if guard == 0 {
		options = append(options, redlock.UnsafeNoGuard())
	}
	if c.allowEviction {
		options = append(options, redlock.UnsafeAllowEviction())
	}
	if c.allowUnknownUptime {
		options = append(options, redlock.UnsafeAllowUnknownUptime())
	}
	return redlock.New(pools, options...)
}

// guard returns the guard time that the library will use, or 0 if the guard is off.
func (c *connection) guard() (time.Duration, error) {
	text := c.setting("unsafe-no-guard", strconv.FormatBool(c.noGuard), noGuardVariable)
	switch off, err := strconv.ParseBool(cmp.Or(text, "false")); {
	case err != nil:
		return 0, usagef("%s must be 1, true, 0 or false", noGuardVariable)
	case off:
		return 0, nil
	}
	return max(time.Duration(c.guardTime), redlock.MinGuardTime), nil
}

// setting prefers a flag to its variable, even if the flag is empty.
func (c *connection) setting(flag, value, variable string) string {
	if c.changed(flag) {
		return value
	}
	return os.Getenv(variable)
}

func (c *connection) pools() ([]*pool.Pool, error) {
	addresses, err := c.addresses()
	if err != nil {
		return nil, err
	}
	user, password, err := c.login()
	if err != nil {
		return nil, err
	}
	config, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	pools := make([]*pool.Pool, len(addresses))
	for i, address := range addresses {
		if pools[i], err = pool.Open(address, pool.WithTLS(config), sharedLogin(address, user, password)); err != nil {
			return nil, fmt.Errorf("node %d: %w", i+1, err)
		}
	}
	return pools, nil
}

// sharedLogin fills in what an address lacks.
func sharedLogin(address, user string, password *password) pool.Option {
	ownUser, ownPassword := nodelist.OwnLogin(address)
	if ownPassword || password.current() == "" {
		return nil
	}
	if ownUser {
		user = ""
	}
	return pool.WithCredentials(func(context.Context) (string, string, error) { return user, password.current(), nil })
}

func (c *connection) addresses() ([]string, error) {
	list := c.setting("nodes", strings.Join(c.nodes, "\n"), "REDLOCK_NODES")
	parse, source := nodelist.Parse, ""
	if c.changed("nodes-file") {
		var err error
		if list, err = readFile("--nodes-file", c.nodesFile); err != nil {
			return nil, err
		}
		parse, source = nodelist.ParseFile, "--nodes-file: "
	}
	addresses, err := parse(list)
	if err != nil {
		return nil, fmt.Errorf("%s%w", source, err)
	}
	if len(addresses) == 0 {
		return nil, errNoNodes
	}
	return addresses, nil
}

func (c *connection) login() (user string, secret *password, err error) {
	user, secret = c.setting("user", c.user, "REDLOCK_USER"), &password{last: os.Getenv("REDLOCK_PASSWORD")}
	if c.changed("password-file") {
		if secret, err = passwordFromFile(c.passwordFile); err != nil {
			return "", nil, err
		}
	}
	if user != "" && secret.current() == "" {
		return "", nil, errors.New("a user needs a password, from REDLOCK_PASSWORD or --password-file")
	}
	return user, secret, nil
}

// tlsConfig returns nil if each address's scheme is to decide.
func (c *connection) tlsConfig() (config *tls.Config, err error) {
	if c.caFile != "" || c.certFile != "" {
		config = new(tls.Config)
	}
	if c.caFile != "" {
		authorities, err := readFile("--tls-ca", c.caFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(authorities)) {
			return nil, errors.New("--tls-ca: the file holds no PEM certificate")
		}
	}
	if c.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(c.certFile, cmp.Or(c.keyFile, c.certFile))
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	} else if c.keyFile != "" {
		return nil, errors.New("--tls-key needs --tls-cert")
	}
	return config, nil
}
