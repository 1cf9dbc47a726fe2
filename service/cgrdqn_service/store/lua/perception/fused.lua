-- Saves fusion's results. KEYS[3...] are sites' histories, each with its figure in ARGV[4...].
local unfused, version, perceived, arrivals = KEYS[2], tonumber(ARGV[1]), ARGV[2], cjson.decode(ARGV[3])

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
if version ~= (redis.call('HGET', KEYS[1], 'perceived_version') or 0) + 1 then return {'stale'} end

redis.call('HSET', KEYS[1], 'perceived_version', ARGV[1], 'perceived', perceived)
for slot, count in pairs(arrivals) do  -- A slot that has had another scan meanwhile is fused again.
  if tonumber(redis.call('HGET', unfused, slot) or 0) == count then redis.call('HDEL', unfused, slot) end
end
for index = 3, #KEYS do
  local figure = ARGV[index + 1]
  remember(fleet, KEYS[index], tonumber(string.match(figure, '%d+')), figure)
end
return {'ok'}
