-- Creates a fleet or replaces its spec. Returns whether its retention became shorter.
local hold, log, fleets = unpack(KEYS, 2)
local spec, revision, slot_ms, stepped, retention_slots = ARGV[1], ARGV[2], ARGV[3], ARGV[4] == '1', ARGV[5]
local entry, name, max_fleets, start_ms = ARGV[6], ARGV[7], tonumber(ARGV[8]), ARGV[9] ~= '' and tonumber(ARGV[9])

if redis.call('HEXISTS', KEYS[1], 'closed') == 1 then return {'closing'} end
local fleet = open_fleet()
if fleet and (fleet.slot_ms ~= tonumber(slot_ms) or fleet.stepped ~= stepped) then return {'fixed'} end
if fleet and start_ms and start_ms ~= fleet.epoch_ms then return {'fixed'} end
if redis.call('SCARD', fleets) >= max_fleets and redis.call('SISMEMBER', fleets, name) == 0 then
  return {'too_many_fleets'}
end

local is_shortened = fleet and tonumber(retention_slots) < fleet.retention_slots
if is_shortened then  -- A script that first frees something may write to a full store.
  redis.call('HDEL', KEYS[1], 'spec')
end
if fleet then  -- A longer retention does not bring back what has gone.
  local kept_from = math.max(fleet.slot - fleet.retention_slots, redis.call('HGET', KEYS[1], 'kept_from') or 0)
  redis.call('HSET', KEYS[1], 'kept_from', digits(kept_from))
end
redis.call('HSET', KEYS[1], 'spec', spec, 'revision', revision, 'retention_slots', retention_slots)
if not fleet then
  redis.call('HSET', KEYS[1], 'slot_ms', slot_ms, 'epoch_ms', stepped and digits(start_ms or NOW_MS) or 0)
  if stepped then redis.call('HSET', KEYS[1], 'stepped_slot', 0) end
  hold_if_restarted(open_fleet(), hold)
end
redis.call('SADD', fleets, name)
audit(log, entry)
return {'ok', is_shortened and 1 or 0}
