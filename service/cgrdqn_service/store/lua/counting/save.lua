-- Saves a count of one site, all or nothing, unless another has been saved since it was claimed.
-- ARGV[6...] are the outbox's keys and payloads in turn. A preview saves only those, and only if no watch has come since.
local due, counters, uncounted, minutes = unpack(KEYS, 5)
local site, state_before, marks_before, result = ARGV[2], ARGV[3], cjson.decode(ARGV[4]), cjson.decode(ARGV[5])
local GATHER_MS = 3000

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
if (redis.call('HGET', counters, site) or '') ~= state_before then return {'stale'} end
local marks, has_news = redis.call('HGETALL', uncounted), false
for index = 1, #marks, 2 do
  has_news = has_news or marks[index] ~= 'previewed' and marks_before[marks[index]] ~= tonumber(marks[index + 1])
end
if result.is_preview and has_news then return {'stale'} end

write_even_if_full()  -- Counting is what lets tracks be deleted.
for index = 6, #ARGV, 2 do post(ARGV[index], ARGV[index + 1]) end
if result.is_preview then
  redis.call('HSET', uncounted, 'previewed', 1)
  return {'ok'}
end

-- Sets the site's entry in a field of the fleet that holds a JSON object. An empty one removes it.
local function set_entry(field, entry)
  local by_site = cjson.decode(redis.call('HGET', KEYS[1], field) or '{}')
  if (by_site[site] or '') == entry then return end
  by_site[site] = entry ~= '' and entry or nil
  redis.call('HSET', KEYS[1], field, next(by_site) and cjson.encode(by_site) or '{}')
end

set_entry('flows', result.flow)
set_entry('legs', result.legs)
for minute, tally in pairs(result.tallies) do replace(minutes, minute * 60000, tally) end
for _, minute in ipairs(result.done) do
  if tonumber(redis.call('HGET', uncounted, digits(minute))) == marks_before[digits(minute)] then
    redis.call('HDEL', uncounted, digits(minute))
  end
end
redis.call('HDEL', uncounted, 'previewed')
if result.state == '' then redis.call('HDEL', counters, site) else redis.call('HSET', counters, site, result.state) end
if redis.call('EXISTS', uncounted) == 1 then
  redis.call('ZADD', due, digits(math.max(result.waits_until_ms, fleet.now_ms + GATHER_MS)), site)
else
  redis.call('ZREM', due, site)
end
return {'ok'}
