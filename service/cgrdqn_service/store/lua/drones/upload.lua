-- Counts each upload once, and files it for fusion.
-- Each upload has its drone's arrivals in KEYS[7...], and five values in ARGV[2...].
local uplinks, scans, unfused, latest, flags = unpack(KEYS, 2, 6)
local max_drones = ARGV[1]

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local slot = digits(fleet.slot)

local function take(arrivals, drone, boot, seq, age_ms, scan)
  local link, refusal = new_upload(fleet, uplinks, arrivals, drone, tonumber(boot), tonumber(seq), max_drones)
  if not link then return refusal or 'repeat' end
  count_upload(fleet, uplinks, arrivals, drone, link, seq)
  if link.jumped then flag(fleet, flags, drone, 'upload_numbers') end

  local last_slot, filed = string.match(redis.call('HGET', latest, drone) or '', '(%d+) (%d+)')
  filed = last_slot == slot and tonumber(filed) or 0
  if filed < MOST_SCANS_A_SLOT and file_scan(fleet, scans, unfused, fleet.now_ms - age_ms, seq, scan) then
    redis.call('HSET', latest, drone, slot .. ' ' .. digits(filed + 1))
  end
  return 'accepted'
end

local verdicts = {}
for index = 1, #KEYS - 6 do verdicts[index] = take(KEYS[6 + index], unpack(ARGV, 5 * index - 3, 5 * index + 1)) end
return {'ok', verdicts}
