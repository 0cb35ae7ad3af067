-- Raises a job's mark to the start of a period, in Unix ms, for `life` ms; a start
-- of 0 only reads. Replies with the mark before.

local replies = {}
for call = 1, #ARGV / 2 do
  local key, start, life = KEYS[call], ARGV[2 * call - 1], ARGV[2 * call]
  restore(key)
  local mark = redis.call('GET', key) or '0'
  if #mark > 15 or not mark:find('^%d+$') then error('the done mark holds a foreign value') end
  if tonumber(start) > tonumber(mark) then redis.call('SET', key, start, 'PX', life) end
  changed(key) -- Even a mark that is only read: it may be older than the table.
  replies[call] = tonumber(mark)
end
return replies
