-- Reads the node's record; one call at a time. It stores a list's founding, in both
-- formats, if the record lacks it, and renews the client's note. Each may be ''.
-- Replies {1, Unix ms, why that was not stored, the table's generation, the record's fields}.

local list, founders, founding, note, note_life = unpack(ARGV)
-- A note is given this much longer than it needs, so that all clients together write it once a second.
local NOTE_SLACK = 1000

local record, changes, refusal = {}, {}, ''
local fields = redis.call('HGETALL', KEYS[1])
for i = 1, #fields, 2 do record[fields[i]] = fields[i + 1] end

local function change(field, value)
  changes[#changes + 1] = field
  changes[#changes + 1] = value
end

if founders ~= '' and not record['founders:' .. list] then change('founders:' .. list, founders) end
if founding ~= '' and not record['founding:' .. list] then change('founding:' .. list, founding) end

-- Each line of the notes is "list size guard since expiry".
if note ~= '' then
  local lines, since, lasts = {}, whole(now() + 1), false
  for line, name, first, expiry in (record.notes or ''):gmatch('((%x+ %d+ %d+) (%d+) (%d+))') do
    local left = expiry - now()
    if left >= 0 and name == note then
      since, lasts = first, left > tonumber(note_life)
    elseif left >= 0 then
      lines[#lines + 1] = line
    end
  end
  lines[#lines + 1] = note .. ' ' .. since .. ' ' .. whole(now() + note_life + NOTE_SLACK)
  if not lasts then change('notes', table.concat(lines, '\n')) end
end

if changes[1] then
  -- A node that is out of memory can still renew and release.
  local stored = redis.pcall('HSET', KEYS[1], unpack(changes))
  if type(stored) == 'table' then refusal, changes = stored.err, {} end
end
for i = 1, #changes, 2 do record[changes[i]] = changes[i + 1] end

local reply = { 1, now(), refusal, '' }
if KEPT then
  reply[4] = redis.call('HGET', TABLE, '~redlock:generation') or ''
  -- Without grants nothing else would sweep. A replica refuses.
  pcall(function()
    for _ = 1, 50 do
      if sweep(20) < 5 then return end
    end
  end)
end
for field, value in pairs(record) do
  reply[#reply + 1] = field
  reply[#reply + 1] = value
end
return { reply }
