-- Follows claim.lua in the scripts that replace a value.

local function swap(key, kind, old, new)
  if kind == EXCLUSIVE then return redis.call('SET', key, new, 'KEEPTTL') end
  local members = shares(old)
  set_expiry(key, shares(new), redis.call('ZSCORE', key, members[1]))
  redis.call('ZREM', key, unpack(members))
end

-- Returns 1 if every key has the new value afterwards.
local function swap_all(first, last, kind, old, new)
  if holds_all(first, last, kind, new) then return 1 end
  if not holds_all(first, last, kind, old) then return 0 end
  for k = first, last, 2 do
    swap(KEYS[k], kind, old, new)
    changed(KEYS[k])
  end
  return 1
end
