package transport

import (
	"crypto/tls"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/gomodule/redigo/redis"
)

// ErrInterrupted says that a command may or may not have run, and that sending it
// again is likely to work.
var ErrInterrupted = errors.New("interrupted")

// ErrNonsense is a reply of the wrong shape.
var ErrNonsense = errors.New("the server's reply makes no sense")

var (
	errBacklog  = errors.New("too many commands are waiting for this node")
	errClosed   = errors.New("the connection is closed")
	errSilent   = errors.New("no answer in " + timeout.String())
	errSentinel = errors.New("sentinel")
)

// NotRunning reports whether a failure to connect shows that nothing listens at
// the master's address. Silence does not show that.
func NotRunning(err error) bool {
	const refusedOnWindows = syscall.Errno(10061)
	refused := errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, refusedOnWindows) || errors.Is(err, fs.ErrNotExist)
	return refused && !errors.Is(err, errSentinel)
}

// Misconfigured reports whether an error will last until someone changes
// credentials, certificates or the address.
func Misconfigured(err error) bool {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return true
	}
	reply, _ := errors.AsType[redis.Error](err)
	return slices.ContainsFunc(lastingReplies, func(text string) bool { return strings.Contains(string(reply), text) })
}

var lastingReplies = []string{
	"NOAUTH", "WRONGPASS", "NOPERM", "DENIED", "ERR AUTH", "invalid password", "unknown command",
	"DB index is out of range", "SELECT is not allowed", "The user executing the script", "ACL failure",
}

// passing reports whether an error reply is one that a server gives only for a while.
func passing(err error) bool {
	codes := [...]string{"BUSY", "LOADING", "MASTERDOWN", "MISCONF", "NOREPLICAS", "NOSCRIPT", "OOM", "READONLY"}
	return err != nil && slices.ContainsFunc(codes[:], func(code string) bool { return HasCode(err, code) })
}

// HasCode reports whether err is a server's error reply with this code, such as READONLY.
func HasCode(err error, code string) bool {
	reply, _ := errors.AsType[redis.Error](err)
	return strings.Contains(string(reply), code+" ")
}
