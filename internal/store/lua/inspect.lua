-- Replies {1, waiting calls, the kind, then each value and its life in ms}.

return each_call(0, 0, function(k)
  local key, reply = KEYS[k], { 1, 0, EXCLUSIVE }
  for _, waiter in ipairs(waiters(KEYS[k + 1], '+', 1000000)) do reply[2] = reply[2] + waiter.calls end
  local there, shared = occupant(key)
  if shared then
    reply[3] = there
    local shares = redis.call('ZRANGEBYSCORE', key, now(), '+inf', 'WITHSCORES')
    for i = 1, #shares, 2 do
      reply[#reply + 1] = shares[i]
      reply[#reply + 1] = shares[i + 1] - now()
    end
  elseif there and there ~= RESERVED then
    reply[4], reply[5] = there, redis.call('PTTL', key)
  end
  return reply
end)
