-- Replaces a fleet's spec and logs it, unless that has changed meanwhile. Its timing and retention must be the same.
local before, spec, revision, entry = unpack(ARGV, 1, 4)

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
if fleet.revision == revision then return {'ok'} end
if fleet.revision ~= before then return {'stale'} end
redis.call('HSET', KEYS[1], 'spec', spec, 'revision', revision)
audit(KEYS[2], entry)
return {'ok'}
