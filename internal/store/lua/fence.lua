-- Raises the node's fencing counter, the extra key, to the proposal. Replies with
-- the counter before or, unless every key has the value, with -1 less that. A node
-- without the value raises it too: that can only make later tokens greater.

local counters, raised = {}, {}

local function load(key)
  local text = redis.call('GET', key) or '0'
  if #text > 16 or not text:find('^%d+$') then error('the fencing counter holds a foreign value') end
  return tonumber(text)
end

local replies = each_call(1, 1, function(first, last, kind, value, proposal)
  local key = KEYS[last + 2]
  local before = counters[key] or load(key)
  counters[key] = math.max(before, tonumber(proposal))
  if counters[key] > before then raised[key] = proposal end
  return holds_all(first, last, kind, value) and before or -1 - before
end)
for key, proposal in pairs(raised) do redis.call('SET', key, proposal) end
for key in pairs(counters) do changed(key) end
return replies
