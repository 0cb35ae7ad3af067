-- Stands in for table.lua on a node that does not evict.

local function restore() end
local changed, forget = restore, restore

