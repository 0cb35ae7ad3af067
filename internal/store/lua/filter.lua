-- Replies {1, those of a call's keys that are locks of ours}. A call's one
-- argument is its number of keys.

local replies, first = {}, 1
for call, count in ipairs(ARGV) do
  local reply = { 1 }
  for k = first, first + count - 1 do
    restore(KEYS[k])
    local there = occupant(KEYS[k])
    if there and there:sub(1, 4) == 'rl1:' then reply[#reply + 1] = KEYS[k] end
  end
  replies[call], first = reply, first + count
end
return replies
