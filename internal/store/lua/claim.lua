-- What every script that works on locks needs.
--
-- A lock's key is a string that holds one exclusive value, or a sorted set of
-- shares: a member that names their kind, scored 0, and one member for each
-- share, scored with its expiry. A permit has a second member for its number,
-- scored -1 for permit 0, -2 for permit 1, and so on. A value with several
-- permits, "#3,5 text", is stored as one share for each: "#3 text" and "#5 text".

local EXCLUSIVE, READ = 'x', 'rl1:read'

-- Runs each call in the batch. A call has a pair of keys for each name (the lock,
-- its queue), then its extra key, if any. Its arguments are the number of names, the
-- kind, the value, then its extra ones. `run` gets the places in KEYS of the
-- first and last lock, and the arguments from the kind on.
local function each_call(extra_keys, extra_args, run)
  local replies, first = {}, 1
  for a = 1, #ARGV, 3 + extra_args do
    local last = first + 2 * ARGV[a] - 2
    if KEPT then
      for k = first, last, 2 do restore(KEYS[k], ARGV[a + 2]) end
      if extra_keys > 0 then restore(KEYS[last + 2]) end
    end
    replies[#replies + 1] = run(first, last, unpack(ARGV, a + 1, a + 2 + extra_args))
    first = last + 2 + extra_keys
  end
  return replies
end

-- Like redis.call, but a key of another type reads as missing.
local function read(...)
  local reply = redis.pcall(...)
  if type(reply) == 'table' and reply.err then
    return not reply.err:find('WRONGTYPE', 1, true) and redis.call(...)
  end
  return reply
end

local function permit_of(value)
  return value:match('^#%d+')
end

-- Returns the members that stand for a reader's or a semaphore's value, and those for its
-- permits' numbers. It remembers the last, which callers must not change.
local parsed, members, numbers
local function shares(value)
  if value == parsed then return members, numbers end
  parsed, members, numbers = value, { value }, {}
  local list, text = value:match('^#([%d,]+)( .*)$')
  if list then
    local n = 0
    for number in list:gmatch('%d+') do
      n = n + 1
      numbers[n] = '#' .. number
      members[n] = numbers[n] .. text
    end
  end
  return members, numbers
end

-- Gives each of these shares one expiry.
local function set_expiry(key, members, expiry)
  local fields = {}
  for i, member in ipairs(members) do fields[2 * i - 1], fields[2 * i] = expiry, member end
  redis.call('ZADD', key, unpack(fields))
end

-- Reports whether the key has all of the value or, with `any`, some of it.
local function holds(key, kind, value, any)
  if kind == EXCLUSIVE then
    return read('GET', key) == value
  end
  for _, member in ipairs((shares(value))) do
    local expiry = read('ZSCORE', key, member)
    local live = expiry and tonumber(expiry) >= now()
    if any and live or not any and not live then return live end
  end
  return not any
end

local function broken(value)
  return (value:gsub('rl1:', 'rl1:!', 1))
end

local function holds_all(first, last, kind, value)
  for k = first, last, 2 do
    if not holds(KEYS[k], kind, value) then return false end
  end
  return true
end

local function drop_expired_shares(key)
  local expired = redis.call('ZRANGEBYSCORE', key, '1', whole(now() - 1))
  redis.call('ZREMRANGEBYSCORE', key, '1', whole(now() - 1))
  for _, value in ipairs(expired) do
    if permit_of(value) then redis.call('ZREM', key, permit_of(value)) end
  end
end

-- Makes a value that is in the key live for at least ttl more.
local function prolong(key, kind, value, ttl)
  if kind ~= EXCLUSIVE then
    -- After this first write, a node that is out of memory lets the others pass.
    drop_expired_shares(key)
    local members = shares(value)
    if now() + ttl > tonumber(redis.call('ZSCORE', key, members[1])) then set_expiry(key, members, whole(now() + ttl)) end
  end
  if redis.call('PTTL', key) <= tonumber(ttl) then redis.call('PEXPIRE', key, ttl) end
  changed(key)
end

-- Returns what is in the key, cut short, and whether that names a kind of shares.
local function occupant(key)
  local type = redis.call('TYPE', key).ok
  if type == 'string' then
    return redis.call('GETRANGE', key, '0', '1023'), false
  elseif type == 'zset' then
    local kind = redis.call('ZRANGEBYSCORE', key, '0', '0', 'LIMIT', '0', '1')[1] or ''
    if kind == READ or kind:find('^rl1:permits:%d+$') then return kind, true end
  end
  return type ~= 'none' and type, false
end
