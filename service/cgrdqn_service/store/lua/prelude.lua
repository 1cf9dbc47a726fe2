-- Stands before every script. KEYS[1] is always the fleet's hash.

local function digits(number)
  return string.format('%.0f', number)
end

local function store_time_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- The fleet's clock and settings, or nil if there is no such fleet.
local function open_fleet()
  local f = redis.call('HMGET', KEYS[1],
    'slot_ms', 'epoch_ms', 'stepped_slot', 'retention_slots', 'revision', 'closed')
  if not f[1] or f[6] then return nil end
  local fleet = {
    slot_ms = tonumber(f[1]), epoch_ms = tonumber(f[2]), stepped = f[3] ~= false,
    retention_slots = tonumber(f[4]), revision = f[5],
  }
  if fleet.stepped then
    fleet.now_ms = fleet.epoch_ms + f[3] * fleet.slot_ms + math.floor(fleet.slot_ms / 2)
  else
    fleet.now_ms = store_time_ms()
  end
  fleet.slot = math.floor((fleet.now_ms - fleet.epoch_ms) / fleet.slot_ms)
  return fleet
end

-- A history has one entry a slot, and forgets what is past the fleet's retention.
local function remember(fleet, key, slot, entry)
  redis.call('ZREMRANGEBYSCORE', key, digits(slot), digits(slot))
  redis.call('ZADD', key, digits(slot), entry)
  redis.call('ZREMRANGEBYSCORE', key, '-inf', digits(slot - fleet.retention_slots))
  if not fleet.stepped then
    redis.call('PEXPIRE', key, digits(fleet.retention_slots * fleet.slot_ms))
  end
end

-- Forbids committing any slot that begins before `time_ms`.
local function hold_until(key, time_ms)
  if time_ms > tonumber(redis.call('GET', key) or 0) then
    redis.call('SET', key, digits(time_ms), 'PX', 3600000)
  end
end

-- A restarted store may have lost schedules whose leases still run: this slot's and the next one's.
local function hold_if_restarted(fleet, hold_key)
  local run_id = string.match(redis.call('INFO', 'server'), 'run_id:(%w+)')
  if not fleet.stepped and redis.call('HGET', KEYS[1], 'run_id') ~= run_id then
    hold_until(hold_key, (fleet.slot + 2) * fleet.slot_ms)
    redis.call('HSET', KEYS[1], 'run_id', run_id)
  end
end

-- A drone's upload counters, once it is known to have sent `number` uploads in `boot`; nil for an earlier boot.
-- Its total sent is base + highest. Counting starts at `start`, so what it sent before it joined is not lost.
local function uplink(key, drone, boot, number, start)
  local link = {boot = boot, highest = 0, base = -start, arrived = 0}
  local stored = redis.call('HGET', key, drone)
  if stored then
    local a, b, c, d = string.match(stored, '(%S+) (%S+) (%S+) (%S+)')
    link = {boot = tonumber(a), highest = tonumber(b), base = tonumber(c), arrived = tonumber(d)}
  end
  if boot < link.boot then return nil end
  if boot > link.boot then link.boot, link.base, link.highest = boot, link.base + link.highest, 0 end
  link.highest = math.max(link.highest, number)
  return link
end

local function save_uplink(key, drone, link)
  redis.call('HSET', key, drone,
    string.format('%.0f %.0f %.0f %.0f', link.boot, link.highest, link.base, link.arrived))
end

local function has_no_room(uplinks_key, drone, max_drones)
  return redis.call('HEXISTS', uplinks_key, drone) == 0 and redis.call('HLEN', uplinks_key) >= tonumber(max_drones)
end

