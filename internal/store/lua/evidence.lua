-- Returns the record's generation, if the table, where there is one, has it too.
local generation = redis.call('HGET', KEYS[1], 'generation')
if not KEYS[2] or redis.call('HGET', KEYS[2], '~redlock:generation') == generation then return generation end
