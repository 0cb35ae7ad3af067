package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

const maxFileBytes = 1 << 20

// readFile returns a text file without its byte order mark.
// It leaves the path out of errors: that may be the secret, given by mistake.
func readFile(flag, path string) (string, error) {
	content, err := readStart(path, maxFileBytes+1)
	text := strings.TrimPrefix(string(content), "\uFEFF")
	switch {
	case err != nil:
		return "", fmt.Errorf("%s: %w", flag, cmp.Or(errors.Unwrap(err), err))
	case len(content) > maxFileBytes:
		return "", fmt.Errorf("%s: the file is longer than %d bytes", flag, maxFileBytes)
	case strings.TrimSpace(text) == "":
		return "", fmt.Errorf("%s: the file is empty", flag)
	case strings.ContainsRune(text, 0):
		return "", fmt.Errorf("%s: the file is UTF-16 or binary; save it as UTF-8", flag)
	}
	return text, nil
}

func readStart(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}
