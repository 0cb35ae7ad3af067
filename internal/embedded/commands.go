package embedded

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// execute runs a client's command.
func (c *conn) execute(args []string) reply {
	args[0] = strings.ToUpper(args[0])
	switch name := args[0]; {
	case name == "SUBSCRIBE" && len(args) > 1:
		return c.subscribe(args[1:])
	case name == "UNSUBSCRIBE":
		return c.unsubscribe(args[1:])
	case len(c.channels) > 0:
		return errorReply("ERR Can't execute '" + strings.ToLower(name) + "' while subscribed")
	case (name == "EVAL" || name == "EVALSHA") && len(args) > 2:
		return c.eval(name == "EVALSHA", args[1], args[2], args[3:])
	case name == "SCRIPT" && len(args) > 1:
		return c.node.manageScripts(strings.ToUpper(args[1]), args[2:])
	}
	return c.call(args)
}

// call runs a command that a script may use too. Its name is in upper case.
func (c *conn) call(args []string) reply {
	now := c.session.now
	switch name := args[0]; {
	case name == "TIME":
		return arrayReply(bulkReply(decimal(now/time.Second)), bulkReply(decimal(now%time.Second/time.Microsecond)))
	case name == "INFO":
		return bulkReply(c.node.info(now))
	case name == "PUBLISH" && len(args) == 3:
		return intReply(c.node.publish(args[1], args[2]))
	case name == "PUBSUB" && len(args) > 1 && strings.EqualFold(args[1], "NUMSUB"):
		return c.node.countSubscribers(args[2:])
	}
	return c.session.run(args)
}

func decimal(d time.Duration) string { return strconv.FormatInt(int64(d), 10) }

// info has every section, whichever was asked for.
func (n *Node) info(now time.Duration) string {
	limit, policy := 0, cmp.Or(n.evictionPolicy, "noeviction")
	if policy != "noeviction" {
		limit = 1 << 30
	}
	return fmt.Sprintf(infoFormat, n.runID, now.Microseconds(), now/time.Second-n.started/time.Second, limit, policy, n.replicationID)
}

var infoFormat = strings.ReplaceAll(`# Server
redis_version:7.0.15
redis_mode:standalone
run_id:%s
server_time_usec:%d
uptime_in_seconds:%d

# Memory
maxmemory:%d
maxmemory_policy:%s

# Persistence
loading:0

# Replication
role:master
connected_slaves:0
master_replid:%s
master_replid2:0000000000000000000000000000000000000000

# Cluster
cluster_enabled:0
`, "\n", crlf)
