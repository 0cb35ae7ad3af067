-- Takes the place of SET NX PX on a node that may evict, with the same arguments and replies.

local replies, granted = {}, {}
for call, entry in ipairs(redis.call('HMGET', TABLE, unpack(KEYS, 1, #KEYS - 1))) do
  local key, value, ttl = KEYS[call], ARGV[4 * call - 3], ARGV[4 * call]
  if entry then restore(key) end
  replies[call] = redis.call('SET', key, value, 'NX', 'PX', ttl)
  if replies[call] then
    granted[#granted + 1] = key
    granted[#granted + 1] = whole(now() + ttl + 1) .. ' ' .. value
  end
end
if granted[1] then
  -- Up to two for each grant, but only as long as that finds any.
  if sweep(math.min(#granted, 8)) > 0 and #granted > 8 then sweep(#granted - 8) end
  redis.call('HSET', TABLE, unpack(granted))
end
return replies
