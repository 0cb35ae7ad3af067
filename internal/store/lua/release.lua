-- Takes the value out of each key that has it, and wakes the next waiters that are
-- ahead of `ticket`, which may be ''. Replies 1 if every key had it.

local function remove(key, kind, value)
  if kind == EXCLUSIVE then return redis.call('DEL', key) end
  redis.call('ZREM', key, value, permit_of(value) or value)
  -- The key must not outlive the shares that are left, or it would keep writers out.
  local life = redis.call('ZREVRANGE', key, '0', '0', 'WITHSCORES')[2] - now()
  if life < 0 then return redis.call('DEL', key) end
  redis.call('PEXPIRE', key, whole(life + 1))
end

return each_call(0, 1, function(first, last, kind, value, ticket)
  local had_all = 1
  for k = first, last, 2 do
    if holds(KEYS[k], kind, value) then
      remove(KEYS[k], kind, value)
      changed(KEYS[k])
      -- The release stands, whatever is wrong with the queue.
      if redis.call('EXISTS', KEYS[k + 1]) == 1 then pcall(serve, KEYS[k], KEYS[k + 1], ticket) end
    else
      had_all = 0
    end
  end
  return had_all
end)
