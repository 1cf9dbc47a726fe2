-- Commits the next slot's schedule. The first writer wins, and what is committed never changes.
-- It also moves a stepped fleet on one slot. ARGV[8...] are the fields of the slot's leases hash.
local MOST_SPELLS = 5000
local hold, schedules, inputs, tallies, summaries, achieved, flags, leases, unfused, trouble = unpack(KEYS, 2)
local slot, revision, schedule, input, memory, health = tonumber(ARGV[1]), unpack(ARGV, 2, 6)
local ledger = cjson.decode(ARGV[7])

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local obstacle = why_not_decide(fleet, hold, slot)
if obstacle then return {obstacle} end
if fleet.revision ~= revision then return {'stale'} end

redis.call('HSET', KEYS[1], 'committed', ARGV[1], 'memory', memory, 'health', health)
if fleet.stepped then
  redis.call('HSET', KEYS[1], 'stepped_slot', digits(slot - 1))
elseif slot * fleet.slot_ms - fleet.now_ms < fleet.slot_ms / 2 then
  redis.call('HINCRBY', KEYS[1], 'late_slots', 1)
end
redis.call('DEL', leases)
redis.call('HSET', leases, ':slot', ARGV[1])
for first = 8, #ARGV, 4000 do  -- Lua unpacks at most 8,000 values.
  redis.call('HSET', leases, unpack(ARGV, first, math.min(#ARGV, first + 3999)))
end
remember(fleet, schedules, slot, schedule)
remember(fleet, inputs, slot, input)
for ended, tally in pairs(ledger.slots) do remember(fleet, tallies, tonumber(ended), tally) end
for ended, entry in pairs(ledger.achievements) do remember(fleet, achieved, tonumber(ended), entry) end
for hour, tally in pairs(ledger.hours) do replace(summaries, tonumber(hour), tally) end
for _, spell in ipairs(ledger.spells) do redis.call('ZADD', trouble, 0, spell) end
if #ledger.spells > 0 then redis.call('ZREMRANGEBYRANK', trouble, 0, -MOST_SPELLS - 1) end
local flagged = redis.call('HGETALL', flags)
for index = 1, #flagged, 2 do
  if tonumber(flagged[index + 1]) <= fleet.now_ms then redis.call('HDEL', flags, flagged[index]) end
end
return {'ok', redis.call('EXISTS', unfused)}
