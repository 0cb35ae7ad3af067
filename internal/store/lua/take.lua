-- Puts the value into every key, or into none. `place` is '' to go behind all
-- waiters, '!' to ignore them, or "ticket calls patience cutoff channel" to wait among them
-- if it is refused.
-- Replies 1, or {0, ms until it may be free, what is in the way, free permits to try or ''}.

local MOST_AHEAD, MOST_OVERTAKEN, WINDOW = 128, 4, 1000
-- A reservation's age says how long the first waiter has been idle, so a refusal renews it
-- only if it could expire before the next poll.
local LEAST_RESERVED = 600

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

-- Returns this many free permits, looking a window at a time from one that was asked for.
local function free_permits(key, kind, first, count)
  if count == 1 then return whole(free_permit(key, kind, first)) end
  local found, total, from, seen = {}, capacity(kind), tonumber(first:sub(2)), 0
  while #found < count and seen < total do
    local to, used = math.min(from + WINDOW, from + total - seen, total) - 1, {}
    for _, permit in ipairs(redis.call('ZRANGEBYSCORE', key, -1 - to, -1 - from)) do used[permit] = true end
    for number = from, to do
      if #found < count and not used['#' .. whole(number)] then found[#found + 1] = whole(number) end
    end
    seen, from = seen + to - from + 1, (to + 1) % total
  end
  return table.concat(found, ',')
end

local function any_in_use(key, numbers)
  for _, permit in ipairs(numbers) do
    if redis.call('ZSCORE', key, permit) then return true end
  end
end

-- Takes the waiters that are ahead of a ticket out of the queue, if they have left the key
-- free for `patience` ms and none came before `cutoff`. They queue again under the same tickets.
local function overtake(key, queue, ticket, patience, cutoff)
  if TICKET_LIFE - redis.call('PTTL', key) < tonumber(patience) then return end
  local ahead = waiters(queue, '(' .. ticket, MOST_OVERTAKEN + 1)
  if not ahead[1] or #ahead > MOST_OVERTAKEN or waiters(queue, '(' .. cutoff, 1)[1] then return end
  for _, waiter in ipairs(ahead) do
    dequeue(queue, waiter.ticket)
    wake(waiter, '')
  end
end

-- Returns the refusal, if there is one, and what is in the key.
local function examine(k, kind, value, weight, bound)
  local key = KEYS[k]
  local free, there, shared = room(key, kind)
  if there == value or shared and holds(key, kind, value) then return nil, value end
  if free < weight then
    local wait = redis.call('PTTL', key)
    if shared and there == kind then wait = redis.call('ZRANGEBYSCORE', key, 1, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2] - now() end
    return { 0, wait, there:sub(1, 32), '' }, there
  end
  if bound and redis.call('EXISTS', KEYS[k + 1]) == 1 then
    local wanted = weight
    for _, waiter in ipairs(waiters(KEYS[k + 1], bound, math.min(free, MOST_AHEAD))) do
      wanted = wanted + waiter.weight
      if waiter.kind ~= kind or wanted > free then return { 0, waiter.expiry - now(), RESERVED, '' }, there end
    end
  end
  if not shared then return nil, there end
  -- A reader that was broken must not put its copy back beside its broken marker.
  if kind == READ and not bound and redis.call('ZSCORE', key, broken(value)) then return { 0, -1, kind, '' }, there end
  local _, numbers = shares(value)
  if any_in_use(key, numbers) then return { 0, -1, numbers[1], free_permits(key, kind, numbers[1], weight) }, there end
  return nil, there
end

local function put(key, there, kind, value, ttl)
  if kind == EXCLUSIVE then return redis.call('SET', key, value, 'PX', ttl) end
  if there == RESERVED then redis.call('DEL', key) end
  local members, numbers = shares(value)
  local fields, expiry = { '0', kind }, whole(now() + ttl)
  for i, member in ipairs(members) do
    fields[4 * i - 1], fields[4 * i], fields[4 * i + 1], fields[4 * i + 2] = expiry, member, numbers[i] and whole(-1 - numbers[i]:sub(2)), numbers[i]
  end
  redis.call('ZADD', key, unpack(fields))
  if there ~= kind or redis.call('PTTL', key) <= tonumber(ttl) then redis.call('PEXPIRE', key, ttl) end
end

return each_call(0, 2, function(first, last, kind, value, ttl, place)
  local ticket, calls, patience, cutoff, channel = read_place(place)
  local bound = ticket and '(' .. ticket or place == '' and '+'
  local found, refusal = {}, nil
  local weight = kind == EXCLUSIVE and 1 or #shares(value)
  for k = first, last, 2 do
    if ticket then dequeue(KEYS[k + 1], ticket) end
    -- A waiter stands in no queue past the first busy key: that key's holder may need a later one.
    if not refusal then
      if ticket and read('GET', KEYS[k]) == RESERVED then overtake(KEYS[k], KEYS[k + 1], ticket, patience, cutoff) end
      refusal, found[k] = examine(k, kind, value, weight, bound)
    end
  end
  for k = first, last, 2 do
    if not refusal and found[k] == value then
      prolong(KEYS[k], kind, value, ttl)
    elseif not refusal then
      put(KEYS[k], found[k], kind, value, ttl)
      changed(KEYS[k])
    elseif ticket and found[k] ~= nil then
      enqueue(KEYS[k + 1], kind, value, ticket, calls, channel)
      if found[k] ~= RESERVED or redis.call('PTTL', KEYS[k]) < LEAST_RESERVED then reserve(KEYS[k], found[k]) end
    end
  end
  return refusal or 1
end)
