-- Sets one field of a fleet that exists.
if not open_fleet() then return {'no_fleet'} end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
return {'ok'}
