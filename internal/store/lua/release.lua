-- Takes the value out of each key that has it, and wakes the next waiters. A waiter that
-- rolls back gives its `place`, and goes back into the queues. Unless `linger` is 0, it
-- only has the value expire in that many ms. Replies 1 if every key had it.

-- Returns those of these permits that have no share. An operator may have broken or
-- deleted some of a value's shares, and their numbers may be another holder's by now.
local function without_holder(key, numbers)
  local held, free = {}, {}
  for _, share in ipairs(redis.call('ZRANGEBYSCORE', key, '1', '+inf')) do held[permit_of(share)] = true end
  for _, permit in ipairs(numbers) do
    if not held[permit] then free[#free + 1] = permit end
  end
  return free
end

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
    if not holds(key, kind, value, true) then return false end
    if redis.call('ZREM', key, unpack(members)) < #members then numbers = without_holder(key, numbers) end
    -- With no share left, the key and its numbers go at once.
    if #numbers > 1 and redis.call('ZCARD', key) == #numbers + 1 then return redis.call('DEL', key) end
    if numbers[1] then redis.call('ZREM', key, unpack(numbers)) end
  end
  -- The key must not outlive the shares that are left, or it would keep writers out.
  local life = redis.call('ZREVRANGE', key, '0', '0', 'WITHSCORES')[2] - now()
  return life < 0 and redis.call('DEL', key) or redis.call('PEXPIRE', key, whole(life + 1))
end

local function serve_after(key, queue, kind, value, place)
  local ticket, calls, _, _, channel = read_place(place)
  if ticket then
    dequeue(queue, ticket)
    enqueue(queue, kind, value, ticket, calls, channel)
  end
  if redis.call('EXISTS', queue) == 1 then serve(key, queue, ticket) end
end

return each_call(0, 2, function(first, last, kind, value, place, linger)
  local had_all = 1
  for k = first, last, 2 do
    if remove(KEYS[k], kind, value, linger) then
      changed(KEYS[k])
      -- The release stands, whatever is wrong with the queue.
      pcall(serve_after, KEYS[k], KEYS[k + 1], kind, value, place)
    else
      had_all = 0
    end
  end
  return had_all
end)
