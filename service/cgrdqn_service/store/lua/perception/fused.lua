-- Saves fusion's results. KEYS[3...] are sites' histories, then their quarter-hours, each with a value in ARGV[5...].
local unfused, version, perceived = KEYS[2], tonumber(ARGV[1]), ARGV[2]
local arrivals, figures = cjson.decode(ARGV[3]), tonumber(ARGV[4])
local QUARTERS_KEPT_S = 5 * 7 * 86400

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
if version ~= (redis.call('HGET', KEYS[1], 'perceived_version') or 0) + 1 then return {'stale'} end

redis.call('HSET', KEYS[1], 'perceived_version', ARGV[1], 'perceived', perceived)
for slot, count in pairs(arrivals) do  -- A slot that has had another scan meanwhile is fused again.
  if tonumber(redis.call('HGET', unfused, slot) or 0) == count then redis.call('HDEL', unfused, slot) end
end
for index = 1, #KEYS - 2 do
  local key, value = KEYS[2 + index], ARGV[4 + index]
  if index <= figures then
    remember(fleet, key, tonumber(string.match(value, '%d+')), value)
  else
    redis.call('SET', key, value, 'EX', QUARTERS_KEPT_S)
  end
end
return {'ok'}
