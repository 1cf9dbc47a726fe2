-- Returns a fleet's clock, the fields named in ARGV, and each further hash in KEYS, all at one instant.
local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local hashes = {}
for index = 2, #KEYS do hashes[index - 1] = redis.call('HGETALL', KEYS[index]) end
return {'ok', fleet.now_ms, fleet.epoch_ms, redis.call('HMGET', KEYS[1], unpack(ARGV)), hashes}
