-- Takes a frame off the queue, and keeps what came of it. Only the first to do so changes anything.
local backlog, queued, outcomes, set_aside, scans, unfused, queue, queued_bytes = unpack(KEYS, 2)
local group, id, content_key, size, drone, time_ms, outcome, result = unpack(ARGV)
local KEPT_ASIDE = 100

if redis.call('XDEL', queue, id) == 0 then return {'ok'} end
redis.call('XACK', queue, group, id)
redis.call('DECRBY', queued_bytes, size)
local fleet = open_fleet()
if not fleet or redis.call('SREM', queued, content_key) == 0 then return {'ok'} end  -- Its fleet was deleted.

if redis.call('HINCRBY', backlog, drone, -1) <= 0 then redis.call('HDEL', backlog, drone) end
if outcome == 'processed' and not file_scan(fleet, scans, unfused, tonumber(time_ms), id, result) then
  outcome = 'expired'
elseif outcome == 'set_aside' then
  redis.call('LPUSH', set_aside, result)
  redis.call('LTRIM', set_aside, 0, KEPT_ASIDE - 1)
end
redis.call('HINCRBY', outcomes, outcome, 1)
return {'ok'}
