-- Takes a drone out of its fleet. Its history stays until the retention is over.
local uplinks, reports, arrivals, log = unpack(KEYS, 2)
local drone, entry = ARGV[1], ARGV[2]

if not open_fleet() then return {'no_fleet'} end
if redis.call('HDEL', uplinks, drone) == 0 then return {is_logged(log, entry) and 'ok' or 'no_drone'} end
redis.call('HDEL', reports, drone)
redis.call('UNLINK', arrivals)
audit(log, entry)
return {'ok'}
