-- Follows claim.lua in the scripts that know of waiters.
--
-- A queue is a sorted set in which every score is 0, so that it sorts by ticket.
-- A member is "ticket expiry calls kind channel", and the kind of a call for
-- several permits starts with their number and a star. While a free lock has waiters
-- its key holds RESERVED, which keeps a plain SET NX from jumping the queue.

local TICKET_LIFE, MOST_WOKEN = 900, 8

-- Returns the first `most` live waiters before `bound`, and drops dead ones on the way.
local function waiters(queue, bound, most)
  local live, dropped = {}, true
  while dropped and #live < most do
    dropped = false
    for _, member in ipairs(redis.call('ZRANGEBYLEX', queue, '-', bound, 'LIMIT', whole(#live), whole(most - #live))) do
      local ticket, expiry, calls, kind, channel = member:match('^(%S+) (%d+) (%d+) (%S+) (.*)$')
      if not ticket then error('the queue key holds a foreign value') end
      if tonumber(expiry) < now() then
        dropped = redis.call('ZREM', queue, member)
      else
        local weight, plain = kind:match('^(%d+)%*(.*)$')
        live[#live + 1] = { ticket = ticket, expiry = expiry, calls = calls, kind = plain or kind, weight = tonumber(weight or 1), channel = channel }
      end
    end
  end
  return live
end

-- Returns the ticket, calls, patience, cutoff and channel of a waiter's place, or nil for any other.
local function read_place(place) return place:match('^(%S+) (%d+) (%d+) (%x+) (.*)$') end

local function enqueue(queue, kind, value, ticket, calls, channel)
  local weight = kind == EXCLUSIVE and 1 or #shares(value)
  if weight > 1 then kind = weight .. '*' .. kind end
  redis.call('ZADD', queue, '0', table.concat({ ticket, whole(now() + TICKET_LIFE), calls, kind, channel }, ' '))
  redis.call('PEXPIRE', queue, TICKET_LIFE)
end

local function dequeue(queue, ticket)
  redis.call('ZREMRANGEBYLEX', queue, '[' .. ticket .. ' ', '(' .. ticket .. '!')
end

local function capacity(kind)
  if kind == EXCLUSIVE then return 1 end
  return kind == READ and math.huge or tonumber(kind:match('%d+$'))
end

-- Returns how many more holders of a kind fit into the key, then what occupant does.
local function room(key, kind)
  local there, shared = occupant(key)
  if not there or there == RESERVED then return capacity(kind), there end
  if not shared or there ~= kind then return 0, there, shared end
  drop_expired_shares(key)
  if kind == READ then return math.huge, there, true end
  return capacity(kind) - math.floor(redis.call('ZCARD', key) / 2), there, true
end

local function reserve(key, there)
  if not there or there == RESERVED then redis.call('SET', key, RESERVED, 'PX', TICKET_LIFE) end
end

-- Channels may be denied; waiters poll too.
local function wake(waiter, mark) redis.pcall('PUBLISH', waiter.channel, mark .. waiter.ticket) end

-- Keeps the key for its waiters. Unless `quiet`, it wakes those whose turn it is, and if
-- the key is free it has the next one stand by. A waiter that rolls back wakes only those
-- ahead of its ticket, `own`: two could otherwise wake each other without end.
local function serve(key, queue, own, quiet)
  local next = waiters(queue, '+', quiet and 1 or 2)
  if not next[1] then
    if occupant(key) == RESERVED then redis.call('DEL', key) end
    return
  end
  local kind = next[1].kind
  local free, there, shared = room(key, kind)
  reserve(key, there)
  if quiet or free < 1 then return end
  if free > 1 and next[2] then next = waiters(queue, '+', math.min(free, MOST_WOKEN) + 1) end
  for i, waiter in ipairs(next) do
    free = free - waiter.weight
    if free < 0 or waiter.kind ~= kind or waiter.ticket == own or i > MOST_WOKEN then
      if i > 1 and not shared and waiter.ticket ~= own then wake(waiter, '?') end
      break
    end
    wake(waiter, '')
  end
end

