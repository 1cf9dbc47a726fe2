-- Returns a boot number above the drone's last, if there is one. Writes nothing, so a late request does no harm.
local reports, uplinks, drone, highest_boot = KEYS[2], KEYS[3], ARGV[1], tonumber(ARGV[2])
if not open_fleet() then return {'no_fleet'} end
local last = string.match(redis.call('HGET', reports, drone) or redis.call('HGET', uplinks, drone) or '0', '%d+')
return {'ok', math.max(NOW_MS, tonumber(last) < highest_boot and last + 1 or 0)}
