-- Returns the latest ended slots with unfused scans, oldest first, each with its count of arrivals and its scans.
local unfused, scans, most = KEYS[2], KEYS[3], tonumber(ARGV[1])

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local slots = {}
for _, slot in ipairs(redis.call('HKEYS', unfused)) do
  if slot_begins_ms(fleet, slot) < oldest_scan_ms(fleet) then
    redis.call('HDEL', unfused, slot)
  elseif tonumber(slot) < fleet.slot then
    table.insert(slots, tonumber(slot))
  end
end
table.sort(slots)

local found = {}
for index = math.max(1, #slots - most + 1), #slots do
  local slot = slots[index]
  local from, to = digits(slot_begins_ms(fleet, slot)), '(' .. digits(slot_begins_ms(fleet, slot + 1))
  local entries = redis.call('ZRANGEBYSCORE', scans, from, to)
  table.insert(found, {slot, tonumber(redis.call('HGET', unfused, digits(slot))), entries})
end
return {'ok', found}
