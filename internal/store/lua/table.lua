-- On a node that may evict, each key of ours is also entered in a table that has no
-- expiry. An entry is "deadline value", and a deadline of 0 is never.

local TABLE = KEYS[#KEYS]
-- Each script looks for itself: its client may have checked the node before it began to evict.
local KEPT = redis.call('EXISTS', TABLE) == 1
-- Readers and permits are not entered one by one. This keeps everyone out in their place.
local EVICTED = 'rl1:evicted'

-- Returns the ms that an entry has left, or nil if it has no deadline, and where its value starts.
local function parse(entry)
  local deadline, value_at = entry:match('^(%d+) ()')
  return deadline and deadline ~= '0' and deadline - now() or nil, value_at
end

-- Puts back a key that is missing before its deadline. If the key has the caller's own
-- value and the entry another, a bare SET has taken the place of an evicted lock.
local function restore(key, own)
  local entry = KEPT and redis.call('HGET', TABLE, key)
  if not entry then return end
  local life, value_at = parse(entry)
  local value = entry:sub(value_at)
  local there = redis.pcall('GET', key)
  if life and life <= 0 or there == value or there and there ~= RESERVED and there ~= own then return end
  redis.call('DEL', key) -- After this first write, a node that is out of memory lets the others pass.
  if life then redis.call('SET', key, value, 'PX', whole(life)) else redis.call('SET', key, value) end
end

-- restore for many keys, at two commands unless one of them needs it.
local function restore_all(keys, own)
  if not KEPT then return end
  local values = redis.call('MGET', unpack(keys))
  for i, entry in ipairs(redis.call('HMGET', TABLE, unpack(keys))) do
    if entry and (not values[i] or entry:sub(-#values[i]) ~= values[i]) then restore(keys[i], own[i]) end
  end
end

local function forget(...)
  if KEPT then redis.call('HDEL', TABLE, ...) end
end

-- Looks at some entries, and returns how many it removed because they have expired.
local function sweep(count)
  local sample, expired = redis.call('HRANDFIELD', TABLE, whole(count), 'WITHVALUES'), {}
  for i = 1, #sample, 2 do
    if (parse(sample[i + 1]) or 1) <= 0 then expired[#expired + 1] = sample[i] end
  end
  if expired[1] then forget(unpack(expired)) end
  return #expired
end

-- Follows each write to a key.
local function changed(key)
  if not KEPT then return end
  forget(key)
  local life = redis.call('PTTL', key)
  if life == -2 then return end
  local value = redis.pcall('GET', key)
  if type(value) ~= 'string' then value = EVICTED end
  redis.call('HSET', TABLE, key, whole(life < 0 and 0 or now() + life + 1) .. ' ' .. value)
  sweep(2)
end

