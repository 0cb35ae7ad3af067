-- The start of every script.

local RESERVED = 'rl1:reserved'

-- Redis takes several times as long to turn a number into an argument.
local last_number, last_text
local function whole(number)
  -- %d is the quickest, but has only 32 bits on some servers.
  if number > -2e9 and number < 2e9 then return string.format('%d', number) end
  if number ~= last_number then last_number, last_text = number, string.format('%.0f', number) end
  return last_text
end

local clock
local function now()
  if not clock then
    local time = redis.pcall('TIME')
    if time.err then error('TIME failed: ' .. time.err) end -- Redis does not say which command it denies.
    clock = time[1] * 1000 + math.floor(time[2] / 1000)
  end
  return clock
end

