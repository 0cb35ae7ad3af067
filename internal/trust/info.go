package trust

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/goredlock/go-redlock/internal/transport"
)

var errClusterMode = errors.New("runs in cluster mode")

// Info is what a server says of itself.
type Info struct {
	Role, Version string
	// RunID is new for each server process. It is empty if either it or the uptime is unknown.
	RunID string
	// Tag is the hash tag of a node that is a slot of a cluster, and otherwise empty.
	Tag    string
	tooOld bool
	// MayEvict is set unless the server says that it never evicts.
	MayEvict     bool
	evictsAnyKey bool
	uptime       time.Duration
	mode         string
	// replid2 is the replication id from before a promotion, or empty.
	replid2 string
	// denied is the error with which the server refuses INFO, or nil.
	denied error
}

// ReadInfo reads a reply to INFO. A server that denies the command is no error.
func ReadInfo(reply transport.Reply) (Info, error) {
	switch text, _ := reply.Value.([]byte); {
	case reply.Err == nil:
		return parseInfo(string(text)), nil
	case denied(reply.Err):
		return Info{MayEvict: true, denied: reply.Err}, nil
	}
	return Info{}, reply.Err
}

// denied tells a server that will not answer INFO from one that is busy, or wants a password.
func denied(err error) bool {
	_, refused := errors.AsType[redis.Error](err)
	return refused && (transport.HasCode(err, "NOPERM") || strings.HasPrefix(err.Error(), "ERR") && !strings.Contains(err.Error(), "max number of clients"))
}

// parseInfo reads the text of INFO. What it cannot read is missing.
func parseInfo(text string) Info {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	unlessZero := func(name string) string {
		if strings.Trim(fields[name], "0") == "" {
			return ""
		}
		return fields[name]
	}
	info := Info{
		Role: strings.Replace(fields["role"], "slave", "replica", 1), Version: fields["redis_version"], mode: fields["redis_mode"] + fields["server_mode"],
		replid2: unlessZero("master_replid2"),
	}
	var major, minor int
	if _, err := fmt.Sscanf(info.Version, "%d.%d", &major, &minor); err == nil {
		info.tooOld = slices.Compare([]int{major, minor}, []int{6, 2}) < 0
	}
	if version := fields["valkey_version"]; version != "" {
		info.Version = "valkey " + version
	}
	if unlessZero("cluster_enabled") != "" {
		info.mode = "cluster"
	}
	policy := fields["maxmemory_policy"]
	info.MayEvict = fields["maxmemory"] != "0" && policy != "noeviction"
	info.evictsAnyKey = info.MayEvict && strings.HasPrefix(policy, "allkeys")
	if seconds, err := strconv.ParseUint(fields["uptime_in_seconds"], 10, 32); err == nil {
		// Uptime is a difference of truncated seconds, and so up to one too great.
		info.RunID, info.uptime = unlessZero("run_id"), time.Duration(max(seconds, 1)-1)*time.Second
	}
	return info
}

// Replica reports whether the server follows another.
func (i Info) Replica() bool { return i.Role != "" && i.Role != "master" }

// RunsScripts reports whether our scripts can run on the server at all.
func (i Info) RunsScripts() bool { return i.checkMode() == nil }

// checkMode returns an error for a server on which our scripts cannot run at all.
func (i Info) checkMode() error {
	switch {
	case i.tooOld:
		return fmt.Errorf("runs Redis %.20s, and the least that works is 6.2", i.Version)
	case i.mode == "sentinel":
		return errors.New("is a Sentinel, not a master; name it as redis+sentinel://host:port?master_name=NAME")
	case i.mode == "cluster" && i.Tag == "":
		return errClusterMode
	}
	return nil
}

// exclusion returns why the server gets no vote, or nil.
func (p Policy) exclusion(i Info) error {
	const waiver = "or accept two holders after a fail-over or a restart from disk with UnsafeAllowUnknownUptime"
	switch {
	case !i.RunsScripts():
		return i.checkMode()
	case i.Replica():
		return errors.New("is a replica; list its master, or its Sentinels")
	case p.AllowUnknownUptime:
	case i.denied != nil:
		return fmt.Errorf("denies INFO (%w); allow it with the ACL rule +info, %s", i.denied, waiver)
	case i.RunID == "":
		return errors.New("has no run_id or uptime in its INFO; use a server that does, " + waiver)
	}
	return nil
}
