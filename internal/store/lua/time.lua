-- The start of every script.

local RESERVED = 'rl1:reserved'

-- Redis takes several times as long to turn a number into an argument.
local function whole(number)
  return string.format('%.0f', number)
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

