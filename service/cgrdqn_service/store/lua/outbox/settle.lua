-- Drops the entries in ARGV[3...]. One that has been replaced since it was read stays.
-- The fleet waits no more if nothing is left, and the archive knows of all its deletions: ARGV[2] of them.
redis.call('ZREM', WAITING, FLEET_ID)
if #ARGV > 2 then redis.call('ZREM', OUTBOX, unpack(ARGV, 3)) end
if redis.call('EXISTS', OUTBOX) == 1 or redis.call('ZCARD', DELETIONS) > tonumber(ARGV[2]) then mark_waiting() end
return {'ok'}
