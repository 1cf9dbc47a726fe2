-- Hides a fleet that is being deleted. A new one of its name must wait until its leases have run out.
local fleet = open_fleet()
if redis.call('EXISTS', KEYS[1]) == 0 then return {'no_fleet'} end
redis.call('HDEL', KEYS[1], 'memory')  -- A script that first frees something may write to a full store.
if fleet and not fleet.stepped then hold_until(KEYS[2], (fleet.slot + 2) * fleet.slot_ms) end
redis.call('HSET', KEYS[1], 'closed', 1)
if fleet then audit(KEYS[3], ARGV[1]) end
return {'ok'}
