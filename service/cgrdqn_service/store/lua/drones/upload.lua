-- Counts each upload once, files it for fusion, and raises each site's count for this slot to what it saw.
-- Each upload has six values in ARGV[3...], and in KEYS[7...] its drone's arrivals, then each counted site's history.
local uplinks, scans, unfused, latest, flags = unpack(KEYS, 2, 6)
local revision, max_drones = ARGV[1], ARGV[2]

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
if fleet.revision ~= revision then return {'stale'} end
local slot = digits(fleet.slot)

-- Whether fusion has lately found that this drone reports vehicles that are not there.
local function is_disbelieved(drone)
  local found = redis.call('HMGET', flags, drone .. ':phantom_vehicles', drone .. ':stray_detections')
  return found[1] or found[2]
end

local function take(key, counts, drone, boot, seq, age_ms, scan)
  local link, refusal = new_upload(fleet, uplinks, KEYS[key], drone, tonumber(boot), tonumber(seq), max_drones)
  if not link then return refusal or 'repeat' end
  count_upload(fleet, uplinks, KEYS[key], drone, link, seq)
  if link.jumped then flag(fleet, flags, drone, 'upload_numbers') end

  local last_slot, filed = string.match(redis.call('HGET', latest, drone) or '', '(%d+) (%d+)')
  filed = last_slot == slot and tonumber(filed) or 0
  if filed < MOST_SCANS_A_SLOT and file_scan(fleet, scans, unfused, fleet.now_ms - age_ms, seq, scan) then
    redis.call('HSET', latest, drone, slot .. ' ' .. digits(filed + 1))
  end
  if #counts > 0 and is_disbelieved(drone) then return 'accepted' end
  for index, vehicles in ipairs(counts) do
    local known = redis.call('ZRANGEBYSCORE', KEYS[key + index], slot, slot)[1]
    if not known or vehicles > tonumber(string.match(known, ',(%d+)')) then
      remember(fleet, KEYS[key + index], fleet.slot, '[' .. slot .. ',' .. digits(vehicles) .. ']')
    end
  end
  return 'accepted'
end

local verdicts, key = {}, 7
for first = 3, #ARGV, 6 do
  local counts = cjson.decode(ARGV[first])
  verdicts[#verdicts + 1] = take(key, counts, unpack(ARGV, first + 1, first + 5))
  key = key + 1 + #counts
end
return {'ok', verdicts}
