-- Follows the prelude in each script about an outbox. KEYS[1...4] are the fleet's hash, its outbox, its deletions,
-- and the fleets whose outboxes wait. ARGV[1] is its id.
local OUTBOX, DELETIONS, WAITING, FLEET_ID = KEYS[2], KEYS[3], KEYS[4], ARGV[1]

local function mark_waiting()
  redis.call('ZADD', WAITING, 'NX', digits(NOW_MS), FLEET_ID)
end

-- A script that first frees something may write to a full store.
local function write_even_if_full()
  redis.call('ZREM', OUTBOX, '')
end

-- Makes `payload` the only one under `key`, in the life of the fleet that has the id now.
local function post(key, payload)
  local prefix = string.format('%06d %s ', redis.call('ZCARD', DELETIONS), key)
  local earlier = redis.call('ZRANGEBYLEX', OUTBOX, '[' .. prefix, '(' .. string.sub(prefix, 1, -2) .. '!')[1]
  redis.call('ZADD', OUTBOX, 0, prefix .. payload)
  if earlier and earlier ~= prefix .. payload then redis.call('ZREM', OUTBOX, earlier) end
  mark_waiting()
end

