-- Counts an upload once, and raises each site's vehicle count for this slot to what it saw.
-- KEYS[4...] are the sites' histories, and ARGV[6...] their counts.
local uplinks, arrivals = KEYS[2], KEYS[3]
local drone, boot, seq, revision, max_drones = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4], ARGV[5]
local REORDER_WINDOW = 64

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
if fleet.revision ~= revision then return {'stale'} end
local stored = redis.call('HGET', uplinks, drone)
if not stored and redis.call('HLEN', uplinks) >= tonumber(max_drones) then return {'full'} end

local link = uplink(stored, boot, seq, seq - 1)
if not link or seq <= link.highest - REORDER_WINDOW then return {'ok', 0} end
local number = digits(link.base + seq)
if redis.call('ZADD', arrivals, number, number) == 0 then return {'ok', 0} end
redis.call('ZREMRANGEBYRANK', arrivals, 0, -REORDER_WINDOW - 1)
link.arrived = link.arrived + 1
redis.call('HSET', uplinks, drone, uplink_text(link))

local slot = digits(fleet.slot)
for index = 4, #KEYS do
  local vehicles, known = ARGV[index + 2], redis.call('ZRANGEBYSCORE', KEYS[index], slot, slot)[1]
  if not known or tonumber(vehicles) > tonumber(string.match(known, ',(%d+)')) then
    remember(fleet, KEYS[index], fleet.slot, '[' .. slot .. ',' .. vehicles .. ']')
  end
end
return {'ok', 1}
