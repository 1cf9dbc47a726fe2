-- Sets aside the watches that each drone began shortly before a slot in which fusion found it faulty, or in that slot.
-- ARGV has each drone's id, then the slot.
local latest, disbelieved = KEYS[4], KEYS[5]

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
for first = 1, #ARGV, 2 do
  local drone, slot = ARGV[first], tonumber(ARGV[first + 1])
  local from_ms, until_ms = slot_begins_ms(fleet, slot) - LONGEST_WATCH_MS, slot_begins_ms(fleet, slot + 1)
  local _, sites = sender(latest, drone)
  if sites ~= '[]' then disbelieve(disbelieved, drone, from_ms, math.max(until_ms, fleet.now_ms)) end
  for _, site in ipairs(cjson.decode(sites)) do mark_uncounted(fleet, site, from_ms, math.max(until_ms, fleet.now_ms)) end
end
return {'ok'}
