-- Gives the value at least ttl more to live, if every key still has it. Replies
-- 1, 0, or {0, 1} if a key has the value's broken marker.

return each_call(0, 1, function(first, last, kind, value, ttl)
  if holds_all(first, last, kind, value) then
    for k = first, last, 2 do prolong(KEYS[k], kind, value, ttl) end
    return 1
  end
  for k = first, last, 2 do
    if holds(KEYS[k], kind, broken(value), true) then return { 0, 1 } end
  end
  return 0
end)
