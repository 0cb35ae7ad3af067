-- Takes the value out of each key that has it, and wakes the next waiters that are
-- ahead of `ticket`, which may be ''. Unless `linger` is 0, it only has the value
-- expire in that many ms. Replies 1 if every key had it.

-- Returns whether the key had the value.
local function remove(key, kind, value, linger)
  if kind == EXCLUSIVE then
    if not holds(key, kind, value) then return false end
    return linger == '0' and redis.call('DEL', key) or redis.call('PEXPIRE', key, linger)
  end
  local members, numbers = shares(value)
  if linger ~= '0' then
    if not holds(key, kind, value) then return false end
    drop_expired_shares(key)
    set_expiry(key, members, whole(now() + linger))
  else
    -- The shares of a value come and go together, unless an operator has broken or deleted some.
    if not holds(key, kind, value, true) then return false end
    if redis.call('ZREM', key, unpack(members)) < #members then
      -- Some numbers may be another holder's by now, so those that have a share stay.
      local kept = {}
      for _, share in ipairs(redis.call('ZRANGEBYSCORE', key, '1', '+inf')) do kept[permit_of(share)] = true end
      for i = #numbers, 1, -1 do
        if kept[numbers[i]] then table.remove(numbers, i) end
      end
    end
    if numbers[1] then redis.call('ZREM', key, unpack(numbers)) end
  end
  -- The key must not outlive the shares that are left, or it would keep writers out.
  local life = redis.call('ZREVRANGE', key, '0', '0', 'WITHSCORES')[2] - now()
  return life < 0 and redis.call('DEL', key) or redis.call('PEXPIRE', key, whole(life + 1))
end

return each_call(0, 2, function(first, last, kind, value, ticket, linger)
  local had_all = 1
  for k = first, last, 2 do
    if remove(KEYS[k], kind, value, linger) then
      changed(KEYS[k])
      -- The release stands, whatever is wrong with the queue.
      if redis.call('EXISTS', KEYS[k + 1]) == 1 then pcall(serve, KEYS[k], KEYS[k + 1], ticket) end
    else
      had_all = 0
    end
  end
  return had_all
end)
