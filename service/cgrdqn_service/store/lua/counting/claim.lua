-- Returns the site that has been due the longest, with its counter's state, its marks and its minutes' tallies.
-- For a while no other replica takes it. That only saves work: save.lua keeps things safe.
-- For a preview of a stepped fleet, it returns any site with marks that have had none, due or not.
local due, counting, counters, is_preview = KEYS[2], KEYS[3], KEYS[4], ARGV[1] == '1'
local CLAIM_MS = 20000

local function first_due(fleet)
  if not is_preview then
    return unpack(redis.call('ZRANGEBYSCORE', due, '-inf', digits(fleet.now_ms), 'WITHSCORES', 'LIMIT', 0, 1))
  end
  for _, site in ipairs(redis.call('ZRANGE', due, 0, -1)) do
    if redis.call('HEXISTS', PREFIX .. 'uncounted:' .. site, 'previewed') == 0 then return site, fleet.now_ms end
  end
end

local fleet, site, due_ms = open_fleet(), nil, nil
if fleet then site, due_ms = first_due(fleet) end
if not site then
  if is_preview or not fleet or redis.call('EXISTS', due) == 0 then redis.call('SREM', counting, FLEET_NAME) end
  return {'ok'}
end
redis.call('ZREM', due, '')  -- A script that first frees something may write to a full store.
if not fleet.stepped then redis.call('ZADD', due, digits(fleet.now_ms + CLAIM_MS), site) end
local state, marks = redis.call('HGET', counters, site) or '', redis.call('HGETALL', PREFIX .. 'uncounted:' .. site)
return {'ok', {site, fleet.now_ms, tonumber(due_ms), state, marks, redis.call('ZRANGE', PREFIX .. 'minutes:' .. site, 0, -1)}}
