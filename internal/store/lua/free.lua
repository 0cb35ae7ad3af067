-- release.lua for plain mutexes, at a few commands a batch and not a few a call.
-- A call is a lock, its queue, and the value. The other files' code costs time to
-- set up, so `load_rest` does that only if the node has a table or a queue.

local locks, queues, freed, replies = {}, {}, {}, {}
for call = 1, #ARGV do locks[call], queues[call] = KEYS[2 * call - 1], KEYS[2 * call] end

local forget, serve, waited_for
if redis.call('EXISTS', KEYS[#KEYS], unpack(queues)) > 0 then
  local restore_all
  restore_all, forget, serve = load_rest()
  restore_all(locks, ARGV)
  waited_for = redis.call('EXISTS', unpack(queues)) > 0
end

for call, value in ipairs(redis.call('MGET', unpack(locks))) do
  replies[call] = value == ARGV[call] and 1 or 0
  if replies[call] == 1 then freed[#freed + 1] = locks[call] end
end
if not freed[1] then return replies end
redis.call('DEL', unpack(freed))

if forget then forget(unpack(freed)) end
if waited_for then
  for call, queue in ipairs(queues) do
    if replies[call] == 1 and redis.call('EXISTS', queue) == 1 then pcall(serve, locks[call], queue) end
  end
end
return replies
