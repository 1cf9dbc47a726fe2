-- Returns a boot number above any that the drone has used. Writes nothing, so a late request does no harm.
if not open_fleet() then return {'no_fleet'} end
local last = string.match(redis.call('HGET', KEYS[2], ARGV[1]) or '0', '%d+')
return {'ok', math.max(store_time_ms(), last + 1)}
