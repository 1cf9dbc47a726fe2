-- Makes archive ARGV[1], at ARGV[2], the store's own if it has none. With an audit entry in ARGV[3], even if it has.
local binding, log = unpack(KEYS)
if ARGV[3] then
  audit(log, ARGV[3])
elseif (redis.call('HGET', binding, 'id') or ARGV[1]) ~= ARGV[1] then
  return {'stale'}
end
redis.call('HDEL', binding, 'place')  -- A script that first frees something may write to a full store.
redis.call('HSET', binding, 'id', ARGV[1], 'place', ARGV[2])
return {'ok'}
