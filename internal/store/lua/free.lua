-- release.lua for plain mutexes, at a few commands a batch and not a few a call.
-- A call is a lock, its queue, and the value. The other files' code costs time to
-- set up, so `load_rest` does that only if the node has a table or a queue.

local locks, queues, freed, replies = {}, {}, {}, {}
for call = 1, #ARGV do locks[call], queues[call] = KEYS[2 * call - 1], KEYS[2 * call] end

local restore, forget, serve
if redis.call('EXISTS', KEYS[#KEYS], unpack(queues)) > 0 then
  restore, forget, serve = load_rest()
  for call, lock in ipairs(locks) do restore(lock, ARGV[call]) end
end

for call, value in ipairs(redis.call('MGET', unpack(locks))) do
  replies[call] = value == ARGV[call] and 1 or 0
  if replies[call] == 1 then freed[#freed + 1] = locks[call] end
end
if not freed[1] then return replies end
redis.call('DEL', unpack(freed))

if serve then
  forget(unpack(freed))
  for call, queue in ipairs(queues) do
    if replies[call] == 1 and redis.call('EXISTS', queue) == 1 then pcall(serve, locks[call], queue) end
  end
end
return replies
