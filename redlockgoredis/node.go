package redlockgoredis

import (
	"crypto/tls"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/goredlock/go-redlock/pool"
)

// A node is what go-redis's several kinds of options have in common.
type node struct {
	scheme    string
	addresses []string
	db        int
	dial      dialer
	tls       *tls.Config
	login     login

	masterName    string
	sentinelLogin login
}

func (n node) open() (*pool.Pool, error) {
	if len(n.addresses) == 0 {
		return nil, invalidf("the go-redis options have no address")
	}
	var options []pool.Option
	switch {
	case n.dial != nil: // In go-redis a dialer does the TLS, if there is to be any.
		options = append(options, pool.WithDialer(n.dial.interruptible))
	case n.tls != nil:
		options = append(options, pool.WithTLS(n.tls))
	}
	address := n.url()
	if provider := n.login.provider(); provider != nil {
		options = append(options, pool.WithCredentials(provider))
	} else if n.login.isSet() {
		address.User = url.UserPassword(n.login.user, n.login.password)
	}
	p, err := pool.Open(address.String(), options...)
	if err != nil {
		return nil, invalidf("the go-redis options: %w", err)
	}
	return p, nil
}

func (n node) url() *url.URL {
	address, query := &url.URL{Scheme: n.scheme}, url.Values{}
	if n.scheme == "unix" {
		address.Path = absolute(n.addresses[0])
	} else {
		address.Host = withHost(n.addresses[0])
	}
	for _, other := range n.addresses[1:] {
		query.Add("addr", withHost(other))
	}
	if n.db != 0 {
		query.Set("db", strconv.Itoa(n.db))
	}
	if n.masterName != "" {
		query.Set("master_name", n.masterName)
	}
	if n.sentinelLogin.isSet() {
		query.Set("sentinel_username", n.sentinelLogin.user)
		query.Set("sentinel_password", n.sentinelLogin.password)
	}
	// A plus sign is ambiguous in a URL that people paste.
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return address
}

// withHost completes ":6379", which package net reads as this machine.
func withHost(address string) string {
	if strings.HasPrefix(address, ":") {
		return "localhost" + address
	}
	return address
}

func absolute(socket string) string {
	if path, err := filepath.Abs(socket); err == nil {
		return filepath.ToSlash(path)
	}
	return socket
}
