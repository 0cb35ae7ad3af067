-- Puts the value into every key, or into none. `place` is '' to go behind all
-- waiters, '!' to ignore them, or "ticket calls channel" to wait among them.
-- Replies 1, or {0, ms until it may be free, a free permit or -1, what is in the way}.

local MOST_AHEAD = 128

-- Returns the next free permit after one that is in use, by bisection. There must be one.
local function free_permit(key, kind, permit)
  local function full(low, high) return redis.call('ZCOUNT', key, -1 - high, -1 - low) > high - low end
  local low, high = tonumber(permit:sub(2)), capacity(kind) - 1
  if full(low, high) then low = 0 end
  while low < high do
    local middle = math.floor((low + high) / 2)
    if full(low, middle) then low = middle + 1 else high = middle end
  end
  return low
end

-- Returns the refusal, if there is one, and what is in the key.
local function examine(k, kind, value, bound)
  local key = KEYS[k]
  local free, there, shared = room(key, kind)
  if there == value or shared and holds(key, kind, value) then return nil, value end
  if free < 1 then
    local wait = redis.call('PTTL', key)
    if shared and there == kind then wait = redis.call('ZRANGEBYSCORE', key, 1, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2] - now() end
    return { 0, wait, -1, there:sub(1, 32) }, there
  end
  if bound and redis.call('EXISTS', KEYS[k + 1]) == 1 then
    for place, waiter in ipairs(waiters(KEYS[k + 1], bound, math.min(free, MOST_AHEAD))) do
      if waiter.kind ~= kind or place == free then return { 0, waiter.expiry - now(), -1, RESERVED }, there end
    end
  end
  -- A reader that was broken must not put its copy back beside its broken marker.
  if shared and not bound and redis.call('ZSCORE', key, broken(value)) then return { 0, -1, -1, kind }, there end
  local permit = shared and permit_of(value)
  if permit and redis.call('ZSCORE', key, permit) then return { 0, -1, free_permit(key, kind, permit), permit }, there end
  return nil, there
end

local function put(key, there, kind, value, ttl)
  if kind == EXCLUSIVE then return redis.call('SET', key, value, 'PX', ttl) end
  if there == RESERVED then redis.call('DEL', key) end
  local expiry, permit = whole(now() + ttl), permit_of(value)
  if permit then
    redis.call('ZADD', key, '0', kind, expiry, value, whole(-1 - permit:sub(2)), permit)
  else
    redis.call('ZADD', key, '0', kind, expiry, value)
  end
  if there ~= kind or redis.call('PTTL', key) <= tonumber(ttl) then redis.call('PEXPIRE', key, ttl) end
end

local function enqueue(queue, kind, ticket, calls, channel)
  redis.call('ZADD', queue, '0', string.format('%s %d %s %s %s', ticket, now() + TICKET_LIFE, calls, kind, channel))
  redis.call('PEXPIRE', queue, TICKET_LIFE)
end

return each_call(0, 2, function(first, last, kind, value, ttl, place)
  local ticket, calls, channel = place:match('^(%S+) (%d+) (.*)$')
  local bound = ticket and '(' .. ticket or place == '' and '+'
  local found, refusal = {}, nil
  for k = first, last, 2 do
    if ticket then dequeue(KEYS[k + 1], ticket) end
    -- A waiter stands in no queue past the first busy key: that key's holder may need a later one.
    if not refusal then
      refusal, found[k] = examine(k, kind, value, bound)
      if ticket then enqueue(KEYS[k + 1], kind, ticket, calls, channel) end
    end
  end
  for k = first, last, 2 do
    if not refusal and found[k] == value then
      prolong(KEYS[k], kind, value, ttl)
    elseif not refusal then
      put(KEYS[k], found[k], kind, value, ttl)
      changed(KEYS[k])
    elseif ticket and found[k] ~= nil then
      reserve(KEYS[k], found[k])
    end
  end
  return refusal or 1
end)
