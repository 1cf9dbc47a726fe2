-- Counts an upload once, files it for fusion, and raises each site's count for this slot to what it saw.
-- KEYS[7...] are the sites' histories, and ARGV[8...] their counts.
local uplinks, arrivals, looks, unfused, latest = unpack(KEYS, 2, 6)
local drone, boot, seq, revision, max_drones, age_ms, look = unpack(ARGV, 1, 7)
local MOST_LOOKS_A_SLOT = 10  -- As many as the highest resource level sends.

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
if fleet.revision ~= revision then return {'stale'} end
local link, refusal = new_upload(uplinks, arrivals, drone, tonumber(boot), tonumber(seq), max_drones)
if not link then return {refusal or 'ok', 0} end
count_upload(uplinks, arrivals, drone, link, seq)

local slot = digits(fleet.slot)
local last_slot, filed = string.match(redis.call('HGET', latest, drone) or '', '(%d+) (%d+)')
filed = last_slot == slot and tonumber(filed) or 0
if filed < MOST_LOOKS_A_SLOT and file_look(fleet, looks, unfused, fleet.now_ms - age_ms, seq, look) then
  redis.call('HSET', latest, drone, slot .. ' ' .. digits(filed + 1))
end
for index = 7, #KEYS do
  local vehicles, known = ARGV[index + 1], redis.call('ZRANGEBYSCORE', KEYS[index], slot, slot)[1]
  if not known or tonumber(vehicles) > tonumber(string.match(known, ',(%d+)')) then
    remember(fleet, KEYS[index], fleet.slot, '[' .. slot .. ',' .. vehicles .. ']')
  end
end
return {'ok', 1}
