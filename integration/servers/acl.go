package servers

// MinimalRules are all that a client with the prefix "locks:" needs, on database 0.
const MinimalRules = "~locks:* resetchannels &locks:* " +
	"+info +ping +scan +eval +evalsha +time +subscribe +publish " +
	"+set +get +mget +getrange +del +exists +type +pttl +pexpire +hget +hset +hgetall " +
	"+zadd +zrem +zcard +zscore +zcount +zrevrange +zrangebyscore +zrangebylex +zremrangebyscore +zremrangebylex"
