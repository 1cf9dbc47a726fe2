-- Commits the next slot's schedule. The first writer wins, and what is committed never changes.
-- A stepped fleet moves on one slot in the same breath. ARGV[5...] are pairs of drone and lease.
local hold, schedules, leases = KEYS[2], KEYS[3], KEYS[4]
local slot, revision, schedule, memory = tonumber(ARGV[1]), ARGV[2], ARGV[3], ARGV[4]

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
if slot <= tonumber(redis.call('HGET', KEYS[1], 'committed') or -1) then return {'taken'} end
if slot ~= fleet.slot + (fleet.stepped and 2 or 1) then return {'late'} end
if fleet.revision ~= revision then return {'stale'} end
hold_if_restarted(fleet, hold)
if not fleet.stepped and slot * fleet.slot_ms < tonumber(redis.call('GET', hold) or 0) then return {'held'} end

redis.call('HSET', KEYS[1], 'committed', ARGV[1], 'memory', memory)
if fleet.stepped then redis.call('HSET', KEYS[1], 'stepped_slot', digits(slot - 1)) end
redis.call('DEL', leases)
redis.call('HSET', leases, ':slot', ARGV[1], unpack(ARGV, 5))
remember(fleet, schedules, slot, schedule)
return {'ok'}
