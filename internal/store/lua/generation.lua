-- Starts a new generation, unless someone else has replaced the old one; one call at a time.

local record = KEYS[1]
local old, new, run_id, replid2, cause, evicting = unpack(ARGV)
if (redis.call('HGET', record, 'generation') or '') ~= old then return { 0 } end

-- The record and the table vouch for each other, since allkeys-* may evict either.
if evicting == '1' then redis.call('HSET', TABLE, '~redlock:generation', new) else redis.call('DEL', TABLE) end
redis.call('HSET', record, 'generation', new, 'born', whole(now() + 1), 'run_id', run_id, 'replid2', replid2, 'cause', cause, 'evicting', evicting)
return { 1 }
