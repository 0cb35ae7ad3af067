package trust

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gomodule/redigo/redis"
)

var remedies = []struct {
	signs  []string
	advice string
}{
	{[]string{"OOM "}, "it is out of memory: free some, or raise maxmemory"},
	{[]string{"MISCONF "}, "it cannot save to disk: see its log, and mend the disk"},
	{[]string{"NOREPLICAS "}, "it has fewer replicas than min-replicas-to-write: bring them back"},
	{[]string{"NOPERM", "The user executing the script", "ACL failure"}, "allow this in the user's ACL; ACL LOG shows what was denied"},
	{[]string{"WRONGPASS", "NOAUTH", "invalid password"}, "check the user and the password"},
	{[]string{"CROSSSLOT"}, "it spreads keys over shards: use redis+cluster:// if it is a Redis Cluster, or else a database with one shard"},
}

// WithRemedy adds what to do about a server's error reply, if that is known.
func WithRemedy(err error) error {
	reply, _ := errors.AsType[redis.Error](err)
	for _, remedy := range remedies {
		if slices.ContainsFunc(remedy.signs, func(sign string) bool { return strings.Contains(string(reply), sign) }) {
			if strings.Contains(err.Error(), "+info") { // That exclusion has its own.
				break
			}
			return fmt.Errorf("%w (%s)", err, remedy.advice)
		}
	}
	return err
}
