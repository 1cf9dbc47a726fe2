-- Drops what is past its retention from KEYS[2...], whose kinds are in ARGV, and any expiry that release 0.2 set.
-- It stops after MOST_ENTRIES, so as not to hold Redis up, and returns how many keys it has finished.
local MOST_ENTRIES = 10000
local fleet, room = open_fleet(), MOST_ENTRIES

local function drop_before(key, score)
  local count = math.min(room, redis.call('ZCOUNT', key, '-inf', '(' .. digits(score)))
  if count > 0 then redis.call('ZREMRANGEBYRANK', key, 0, count - 1) end
  room = room - count
end

for index, kind in ipairs(ARGV) do
  local key = KEYS[1 + index]
  redis.call('PERSIST', key)
  if kind == 'audit' then
    trim_audit(key)
  elseif kind == 'hold' then
    if tonumber(redis.call('GET', key) or 0) < NOW_MS then redis.call('DEL', key) end
  elseif fleet and kind ~= 'quarters' and kind ~= 'summaries' then  -- Those two wait for the archive.
    drop_before(key, kind == 'looks' and oldest_scan_ms(fleet) or fleet.slot - fleet.retention_slots)
    if room == 0 then return {'ok', index - 1} end
  end
end
return {'ok', #ARGV}
