-- Drops what is past its retention from KEYS[2...], whose kinds are in ARGV, and any expiry that release 0.2 set.
-- It stops after MOST_ENTRIES, so as not to hold Redis up, and returns how many keys it has finished.
local MOST_ENTRIES = 10000
local fleet, room = open_fleet(), MOST_ENTRIES

local function drop_before(key, score)
  local count = math.min(room, redis.call('ZCOUNT', key, '-inf', '(' .. digits(score)))
  if count > 0 then redis.call('ZREMRANGEBYRANK', key, 0, count - 1) end
  room = room - count
end

-- Returns the start of the oldest watch that counting may still need. A watch may come 15 minutes late, and recounting
-- the minutes around it reads those that begin up to three minutes before its own. Nothing waits over a day.
local function oldest_needed_ms(key, kind)
  local minute = math.floor(fleet.now_ms / 60000) - 15
  for _, marked in ipairs(redis.call('HKEYS', (string.gsub(key, '}:' .. kind .. ':', '}:uncounted:', 1)))) do
    minute = math.min(minute, tonumber(marked) or minute)
  end
  return math.max((minute - 3) * 60000, fleet.now_ms - 86400000)
end

local function oldest_kept(key, kind)
  if kind == 'looks' then return oldest_scan_ms(fleet) end
  if kind == 'watches' then return oldest_needed_ms(key, kind) end
  if kind == 'minutes' then return oldest_needed_ms(key, kind) - 900000 end  -- A bin is made of all its minutes.
  if kind == 'disbelieved' then return fleet.now_ms - 2 * 3600000 end
  return fleet.slot - fleet.retention_slots
end

for index, kind in ipairs(ARGV) do
  local key = KEYS[1 + index]
  redis.call('PERSIST', key)
  if kind == 'audit' then
    trim_audit(key)
  elseif kind == 'hold' then
    if tonumber(redis.call('GET', key) or 0) < NOW_MS then redis.call('DEL', key) end
  elseif fleet and kind ~= 'quarters' then  -- Those wait for the archive.
    drop_before(key, oldest_kept(key, kind))
    if room == 0 then return {'ok', index - 1} end
  end
end
return {'ok', #ARGV}
