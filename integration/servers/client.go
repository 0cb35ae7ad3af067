package servers

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"syscall"

	"github.com/gomodule/redigo/redis"
)

// Addr is the server's host:port, or the path of its Unix socket.
func (s *Server) Addr() string {
	if s.settings.unixSocket {
		return s.path(socketFile)
	}
	return net.JoinHostPort(s.host(), s.port.String())
}

// ID is the name by which the other members of a [Cluster], or the other
// Sentinels, know the server.
func (s *Server) ID() string { return fmt.Sprintf("%040d", s.port.number) }

// URL is the server's redis://, rediss:// or unix:// URL, with its password.
func (s *Server) URL() string { return s.URLAs("", s.settings.password) }

// URLAs is the server's URL with other credentials.
func (s *Server) URLAs(user, password string) string { return s.url(user, password).String() }

func (s *Server) url(user, password string) *url.URL {
	u := &url.URL{Scheme: "redis", Host: s.Addr()}
	switch {
	case s.settings.unixSocket:
		u = &url.URL{Scheme: "unix", Path: s.Addr()}
	case s.settings.authority != nil:
		u.Scheme = "rediss"
	}
	if user != "" || password != "" {
		u.User = url.UserPassword(user, password)
	}
	return u
}

// Dial connects as the default user. The caller closes the connection.
func (s *Server) Dial(opts ...redis.DialOption) (redis.Conn, error) {
	defaults := []redis.DialOption{redis.DialPassword(s.settings.password)}
	if authority := s.settings.authority; authority != nil {
		defaults = append(defaults, redis.DialUseTLS(true), redis.DialTLSConfig(authority.MutualConfig()))
	}
	return redis.Dial(s.network(), s.Addr(), append(defaults, opts...)...)
}

// Do runs one command as the default user, on a connection of its own.
func (s *Server) Do(command string, args ...any) (any, error) {
	conn, err := s.Dial(redis.DialReadTimeout(patience))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(command, args...)
}

// Info returns the fields of one section of INFO.
func (s *Server) Info(section string) (map[string]string, error) {
	text, err := redis.String(s.Do("INFO", section))
	if err != nil {
		return nil, err
	}
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields, nil
}

func (s *Server) host() string {
	if s.settings.ipv6 {
		return "::1"
	}
	return "127.0.0.1"
}

func (s *Server) network() string {
	if s.settings.unixSocket {
		return "unix"
	}
	return "tcp"
}

// checkAnswers accepts an error reply, since a test may have denied PING.
func (s *Server) checkAnswers() error {
	_, err := s.Do("PING")
	if reply, ok := errors.AsType[redis.Error](err); ok && !strings.HasPrefix(string(reply), "LOADING") {
		return nil
	}
	return err
}

func (s *Server) checkRefuses() error {
	conn, err := net.DialTimeout(s.network(), s.Addr(), patience)
	if err == nil {
		return errors.Join(errors.New("it still accepts connections"), conn.Close())
	}
	if errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ENOENT) {
		return nil
	}
	return err
}

func (s *Server) checkInSync() error {
	info, err := s.Info("replication")
	if err == nil && info["master_link_status"] != "up" {
		return errors.New("the link to its master is down")
	}
	return err
}
