-- Swaps a detached value for the resumer's, and marks it as spent in the extra key
-- for `life` ms: a request that outlived its connection could put it back after the
-- resumer has unlocked. A life of 0 undoes both.
-- Replies 1, 0, or {0, -1, the value of another resumer that has the keys, ''}.

return each_call(1, 2, function(first, last, kind, detached, value, life)
  local mark = KEYS[last + 2]
  local resumer = redis.call('GET', mark)
  if resumer and resumer ~= value then
    return holds_all(first, last, kind, resumer) and { 0, -1, resumer, '' } or 0
  end
  if life == '0' then
    redis.call('DEL', mark)
    changed(mark)
    return swap_all(first, last, kind, value, detached)
  end
  local swapped = swap_all(first, last, kind, detached, value)
  if swapped == 1 then
    redis.call('SET', mark, value, 'PX', life)
    changed(mark)
  end
  return swapped
end)
