-- Marks a replica as alive, if one is named, and notes the time that it vouches for.
-- Returns the fleets, and each live replica with its policy.
local replicas, fleets = unpack(KEYS)

if ARGV[1] then
  redis.call('HSET', replicas, ARGV[1], digits(NOW_MS + ARGV[3]) .. ' ' .. ARGV[2])
  redis.call('HSET', STORE, 'seen', ARGV[4])
end
local alive, stored = {}, redis.call('HGETALL', replicas)
for index = 1, #stored, 2 do
  local until_ms, policy = string.match(stored[index + 1], '(%d+) (%S+)')
  if tonumber(until_ms) > NOW_MS then
    table.insert(alive, {stored[index], policy})
  else
    redis.call('HDEL', replicas, stored[index])
  end
end
return {'ok', redis.call('SMEMBERS', fleets), alive}
