package servers

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// The files in a server's directory.
const (
	configFile    = "redis.conf"
	clusterFile   = "nodes.conf"
	dumpFile      = "dump.rdb"
	socketFile    = "redis.sock"
	authorityFile = "ca.pem"
	certFile      = "cert.pem"
	keyFile       = "key.pem"
)

// A directive is one line of redis.conf.
type directive []string

// String escapes whatever Redis would not read back as the same words.
func (d directive) String() string {
	words := make([]string, len(d))
	for i, word := range d {
		var escaped strings.Builder
		for _, c := range []byte(word) {
			if c < ' ' || c > '~' || c == '"' || c == '\\' {
				fmt.Fprintf(&escaped, `\x%02x`, c)
			} else {
				escaped.WriteByte(c)
			}
		}
		words[i] = `"` + escaped.String() + `"`
	}
	return strings.Join(words, " ")
}

func (s *Server) path(file string) string { return filepath.Join(s.dir, file) }

// writeFiles runs once, so that what Sentinel later writes to the
// configuration survives a restart, as it does in production.
func (s *Server) writeFiles() error {
	var config strings.Builder
	for _, d := range s.directives() {
		fmt.Fprintln(&config, d)
	}
	files := map[string][]byte{configFile: []byte(config.String())}
	if a := s.settings.authority; a != nil {
		files[authorityFile], files[certFile], files[keyFile] = a.RootPEM, a.CertPEM, a.KeyPEM
	}
	for name, content := range files {
		if err := os.WriteFile(s.path(name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) directives() []directive {
	all := append(s.listenDirectives(), directive{"dir", s.dir}, directive{"protected-mode", "no"})
	if s.settings.password != "" {
		all = append(all, directive{"requirepass", s.settings.password})
	}
	if !s.settings.sentinel {
		all = append(all,
			directive{"save", ""},
			directive{"repl-diskless-sync-delay", "0"},
			directive{"masterauth", s.settings.password},
		)
	}
	if master := s.settings.master; master != nil {
		all = append(all, directive{"replicaof", master.host(), master.port.String()})
	}
	return append(all, s.settings.directives...)
}

func (s *Server) listenDirectives() []directive {
	if s.settings.unixSocket {
		return []directive{{"port", "0"}, {"unixsocket", s.path(socketFile)}}
	}
	host, port := s.host(), s.port.String()
	if s.published() {
		host, port = "0.0.0.0", strconv.Itoa(containerPort)
	}
	if s.settings.authority == nil {
		return []directive{{"bind", host}, {"port", port}}
	}
	clientCerts := "no"
	if s.settings.clientCerts {
		clientCerts = "yes"
	}
	return []directive{
		{"bind", host},
		{"port", "0"},
		{"tls-port", port},
		{"tls-ca-cert-file", s.path(authorityFile)},
		{"tls-cert-file", s.path(certFile)},
		{"tls-key-file", s.path(keyFile)},
		{"tls-auth-clients", clientCerts},
		{"tls-replication", "yes"},
	}
}

func (s *Server) commandLine() []string {
	args := []string{s.path(configFile)}
	if s.settings.sentinel {
		args = append(args, "--sentinel")
	}
	return append(args, s.settings.args...)
}
