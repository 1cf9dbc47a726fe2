-- Replaces the clock's setting, and returns 1, unless it has changed meanwhile.
local before, after, seen = unpack(ARGV)
if (redis.call('HGET', KEYS[1], 'clock') or '') ~= before then return 0 end
redis.call('HDEL', KEYS[1], 'seen')  -- A script that first frees something may write to a full store.
redis.call('HSET', KEYS[1], 'clock', after, 'seen', seen)
return 1
