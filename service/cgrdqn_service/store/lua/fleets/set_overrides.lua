-- Replaces a fleet's overrides and logs it, unless they or the first slot still open have changed meanwhile.
local before, after, open_slot = ARGV[1], ARGV[2], tonumber(ARGV[3])

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local stored = redis.call('HMGET', KEYS[1], 'overrides', 'committed', 'claimed')
if stored[1] == after then return {'ok'} end
local closed = math.max(fleet.slot + (fleet.stepped and 1 or 0), stored[2] or -1, stored[3] or -1)
if (stored[1] or '') ~= before or closed + 1 ~= open_slot then return {'stale'} end
redis.call('HSET', KEYS[1], 'overrides', after)
audit(KEYS[2], ARGV[4])
return {'ok'}
