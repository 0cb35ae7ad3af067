-- Replaces a value with its broken marker. Replies 0, or {1, the marker's life in ms}.

return each_call(0, 1, function(k, _, kind, value, marker)
  if swap_all(k, k, kind, value, marker) == 0 then return 0 end
  if kind == EXCLUSIVE then return { 1, redis.call('PTTL', KEYS[k]) } end
  return { 1, redis.call('ZSCORE', KEYS[k], marker) - now() }
end)
