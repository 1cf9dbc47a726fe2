-- Marks a replica as alive, if one is named. Returns the fleets, and each live replica with its policy.
local replicas, fleets = unpack(KEYS)
local now_ms = store_time_ms()

if ARGV[1] then redis.call('HSET', replicas, ARGV[1], digits(now_ms + ARGV[3]) .. ' ' .. ARGV[2]) end
local alive, stored = {}, redis.call('HGETALL', replicas)
for index = 1, #stored, 2 do
  local until_ms, policy = string.match(stored[index + 1], '(%d+) (%S+)')
  if tonumber(until_ms) > now_ms then
    table.insert(alive, {stored[index], policy})
  else
    redis.call('HDEL', replicas, stored[index])
  end
end
return {'ok', redis.call('SMEMBERS', fleets), alive}
