-- Posts the hourly summaries in KEYS[5] that have changed, then drops the posted ones before the last ARGV[2] hours.
-- It answers 'stale' if it stopped at MOST_HOURS, so as not to hold Redis up.
local MOST_HOURS, HOUR_MS = 200, 3600000
local summaries, kept_hours = KEYS[5], tonumber(ARGV[2])
local epoch_ms, slot_ms, posted_slot = unpack(redis.call('HMGET', KEYS[1], 'epoch_ms', 'slot_ms', 'posted_slot'))
if not epoch_ms then return {'ok'} end
posted_slot = tonumber(posted_slot) or -1

write_even_if_full()
local hour = math.floor((epoch_ms + posted_slot * slot_ms) / HOUR_MS)
local found = redis.call('ZRANGEBYSCORE', summaries, digits(hour), '+inf', 'LIMIT', 0, MOST_HOURS)
for _, summary in ipairs(found) do
  local last_slot = tonumber(string.match(summary, '"last_slot": ?(%d+)'))
  hour = math.floor((epoch_ms + last_slot * slot_ms) / HOUR_MS)
  if last_slot > posted_slot then
    post(string.format('hour  %012.0f', hour * 3600), '[' .. epoch_ms .. ',' .. slot_ms .. ',' .. summary .. ']')
    redis.call('HSET', KEYS[1], 'posted_slot', digits(last_slot))
  end
end
if redis.call('ZREMRANGEBYSCORE', summaries, '-inf', digits(hour - kept_hours)) > 0 then
  redis.call('HSET', KEYS[1], 'hours_left', 1)
end
return {#found == MOST_HOURS and 'stale' or 'ok'}
