-- Saves fusion's results. KEYS[3...] are sites' figures, then their quarter-hours, then the vehicle counts that have
-- a retraction, each with a value in ARGV[6...].
local unfused, version, perceived = KEYS[2], tonumber(ARGV[1]), ARGV[2]
local arrivals, figures, quarters = cjson.decode(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
if version ~= (redis.call('HGET', KEYS[1], 'perceived_version') or 0) + 1 then return {'stale'} end

-- A count is filed under the slot in which its upload arrived, which may be later than the scan's.
local function retract(key, slot, wrong, right)
  for _, entry in ipairs(redis.call('ZRANGEBYSCORE', key, digits(slot), '+inf')) do
    local filed, count = unpack(cjson.decode(entry))
    if count == wrong then
      redis.call('ZREM', key, entry)
      if filed == slot and type(right) == 'number' then
        remember(fleet, key, slot, '[' .. digits(slot) .. ',' .. digits(right) .. ']')
      end
    end
  end
end

redis.call('HSET', KEYS[1], 'perceived_version', ARGV[1], 'perceived', perceived)
for slot, count in pairs(arrivals) do  -- A slot that has had another scan meanwhile is fused again.
  if tonumber(redis.call('HGET', unfused, slot) or 0) == count then redis.call('HDEL', unfused, slot) end
end
for index = 1, #KEYS - 2 do
  local key, value = KEYS[2 + index], ARGV[5 + index]
  if index <= figures then
    remember(fleet, key, tonumber(string.match(value, '%d+')), value)
  elseif index <= figures + quarters then
    redis.call('SET', key, value)
  else
    retract(key, unpack(cjson.decode(value)))
  end
end
return {'ok'}
