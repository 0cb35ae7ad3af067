package transport

import (
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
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

// ErrUnusable says that the way in which a node was given can never work.
var ErrUnusable = errors.New("unusable pool")

var (
	errBacklog = errors.New("too many commands are waiting for this node")
	errClosed  = errors.New("the connection is closed")
	errSilent  = errors.New("no answer in " + timeout.String())
)

// notRunning marks a dial that the master's own address refused.
type notRunning struct{ error }

func (e notRunning) Unwrap() error { return e.error }

// NotRunning reports whether a failure to connect shows that nothing listens at
// the master's address. Silence does not show that.
func NotRunning(err error) bool {
	_, ok := errors.AsType[notRunning](err)
	return ok
}

// refusedAt reports whether a dial failed because nothing listens at the address. A
// user's dialer can meet the same errors elsewhere: at a tunnel, or in reading a password.
func refusedAt(address string, err error) bool {
	const refusedOnWindows = syscall.Errno(10061)
	op, ok := errors.AsType[*net.OpError](err)
	if !ok || op.Op != "dial" || op.Addr == nil {
		return false
	}
	// A host name has been resolved by now, so only the port can be compared.
	port := func(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
	return port(op.Addr.String()) == port(address) &&
		(errors.Is(op, syscall.ECONNREFUSED) || errors.Is(op, refusedOnWindows) || errors.Is(op, fs.ErrNotExist))
}

// Misconfigured reports whether an error will last until someone changes
// credentials, certificates or the address.
func Misconfigured(err error) bool {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, ErrUnusable) {
		return true
	}
	reply, _ := errors.AsType[redis.Error](err)
	return slices.ContainsFunc(lastingReplies, func(text string) bool { return strings.Contains(string(reply), text) })
}

var lastingReplies = []string{
	"NOAUTH", "WRONGPASS", "NOPERM", "DENIED", "ERR AUTH", "invalid password", "unknown command",
	"DB index is out of range", "SELECT is not allowed", "The user executing the script", "ACL failure", "CROSSSLOT", "cluster support disabled",
}

// Passing reports whether an error reply is one that a server gives only for a while.
func Passing(err error) bool {
	codes := [...]string{"ASK", "BUSY", "CLUSTERDOWN", "MOVED", "TRYAGAIN", "LOADING", "MASTERDOWN", "MISCONF", "NOREPLICAS", "NOSCRIPT", "OOM", "READONLY"}
	return err != nil && slices.ContainsFunc(codes[:], func(code string) bool { return HasCode(err, code) })
}

// HasCode reports whether err is a server's error reply with this code, such as READONLY.
func HasCode(err error, code string) bool {
	reply, _ := errors.AsType[redis.Error](err)
	return strings.Contains(string(reply), code+" ")
}
