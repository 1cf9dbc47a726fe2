-- Follows the prelude in the scripts that give counting work to do. KEYS[2] is `due`, and KEYS[3] the fleets with work.

local MINUTE_MS, LONGEST_WATCH_MS = 60000, 60000
-- Watches gather for this long before their site is counted. A stepped fleet's requests wait for it, so it counts less often.
local GATHER_MS, STEPPED_GATHER_MS = 3000, 30000
local PREFIX = string.sub(KEYS[1], 1, -#'fleet' - 1)
local FLEET_NAME = string.match(PREFIX, '{(.+)}')

local function schedule_count(fleet, site)
  redis.call('ZADD', KEYS[2], 'NX', digits(fleet.now_ms + (fleet.stepped and STEPPED_GATHER_MS or GATHER_MS)), site)
  redis.call('SADD', KEYS[3], FLEET_NAME)
end

-- Marks a site's minutes to be counted. Each mark raises a number, so that a count under way can tell that it missed one.
local function mark_uncounted(fleet, site, from_ms, until_ms)
  for minute = math.floor(from_ms / MINUTE_MS), math.floor((until_ms - 1) / MINUTE_MS) do
    redis.call('HINCRBY', PREFIX .. 'uncounted:' .. site, digits(minute), 1)
  end
  redis.call('HDEL', PREFIX .. 'uncounted:' .. site, 'previewed')
  schedule_count(fleet, site)
end

-- Returns when a drone's allowance of bytes will be whole again, and the sites that it last watched.
local function sender(latest_key, drone)
  local whole_ms, sites = string.match(redis.call('HGET', latest_key, drone .. '\ttracks') or '0 []', '(%d+) (.+)')
  return tonumber(whole_ms), sites
end

-- Sets aside the drone's watches that begin in a period. The entry is scored by the period's end.
local function disbelieve(key, drone, from_ms, until_ms)
  redis.call('ZADD', key, digits(until_ms), digits(from_ms) .. ' ' .. digits(until_ms) .. ' ' .. drone)
end
