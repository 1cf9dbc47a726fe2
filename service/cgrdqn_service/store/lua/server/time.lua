-- Begins every script that needs the time, which is Redis's clock plus the shared offset.
-- It takes off the last key, and the last two arguments: the earliest and latest time that the caller holds possible.
-- Outside those the clock has stepped, so the script does nothing, and the caller corrects the offset.
local STORE, NOW_MS = table.remove(KEYS)
do
  local latest_ms, earliest_ms = tonumber(table.remove(ARGV)), tonumber(table.remove(ARGV))
  local setting, time = redis.call('HGET', STORE, 'clock'), redis.call('TIME')
  NOW_MS = setting and time[1] * 1000 + math.floor(time[2] / 1000) + string.match(setting, '%S+')
  if not NOW_MS or NOW_MS < earliest_ms or NOW_MS > latest_ms then return {'clock_stepped'} end
end

