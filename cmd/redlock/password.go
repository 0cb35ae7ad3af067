package main

import (
	"errors"
	"os"
	"strings"
	"sync"
)

// A password is fixed, or follows a file in which it rotates.
type password struct {
	// path is empty if there is nothing to read again.
	path string

	mu   sync.Mutex
	last string
}

func passwordFromFile(path string) (*password, error) {
	text, err := readPassword(path)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		path = "" // A pipe can be read only once.
	}
	return &password{path: path, last: text}, err
}

// current keeps the last password while the file is unusable, as it is in mid-rewrite.
func (p *password) current() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.path != "" {
		if text, err := readPassword(p.path); err == nil {
			p.last = text
		}
	}
	return p.last
}

func readPassword(path string) (string, error) {
	text, err := readFile("--password-file", path)
	if text = strings.TrimSpace(text); strings.ContainsAny(text, "\r\n") {
		return "", errors.New("--password-file: the file has several lines; it must hold only the password")
	}
	return text, err
}
