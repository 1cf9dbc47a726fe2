-- Follows server/time.lua in every script that needs the time. In a script about a fleet, KEYS[1] is the fleet's hash.

local TIDY_SLOTS = 32
local AUDIT_DAYS = 400
local REORDER_WINDOW = 64
local MOST_SCANS_A_SLOT = 10  -- As many as the highest resource level sends.
local UPLINK_QUIET_SLOTS, UPLINK_LONGEST_GAP_SLOTS = 3, 300
local UPLOAD_SLOTS_KEPT = 24
local SCANS_KEPT_MS = 30000
local FLAG_KEPT_MS = 60000
local MOST_FLAGS = 4000

local function digits(number)
  return string.format('%.0f', number)
end

local function slot_at(fleet, time_ms)
  return math.floor((time_ms - fleet.epoch_ms) / fleet.slot_ms)
end

local function slot_begins_ms(fleet, slot)
  return fleet.epoch_ms + slot * fleet.slot_ms
end

-- Returns the fleet's clock and settings, or nil if there is no such fleet.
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
    fleet.now_ms = NOW_MS
  end
  fleet.slot = slot_at(fleet, fleet.now_ms)
  return fleet
end

-- Makes `entry` the only one at its score. It adds before it removes,
-- because a full Redis refuses a script's ZADD only if the script has written nothing yet.
local function replace(key, score, entry)
  local earlier = redis.call('ZRANGEBYSCORE', key, digits(score), digits(score))[1]
  redis.call('ZADD', key, digits(score), entry)
  if earlier and earlier ~= entry then redis.call('ZREM', key, earlier) end
end

-- Writes a slot's entry in a history, and drops the entries past the fleet's retention.
local function remember(fleet, key, slot, entry)
  replace(key, slot, entry)
  redis.call('ZREMRANGEBYSCORE', key, '-inf', digits(slot - fleet.retention_slots))
end

-- Whether to trim a history. Appending with ZADD is cheaper, so `remember` runs only once in TIDY_SLOTS.
local function is_tidying_due(last_slot, slot)
  return math.floor(last_slot / TIDY_SLOTS) ~= math.floor(slot / TIDY_SLOTS)
end

-- Drops an audit log's old entries. Entries sort by id, which begins with the time in microseconds.
-- The cutoff is in milliseconds: it is compared as a string, so acts as a prefix of those ids.
local function trim_audit(key)
  redis.call('ZREMRANGEBYLEX', key, '-', '(' .. digits(NOW_MS - AUDIT_DAYS * 86400000))
end

local function audit(key, entry)
  redis.call('ZADD', key, 0, entry)
end

-- Whether this audit entry is already logged, which means that the call is a retry after a lost reply.
local function is_logged(key, entry)
  return redis.call('ZSCORE', key, entry) ~= false
end

-- Flags a drone with a kind of fault, until FLAG_KEPT_MS from now. commit.lua drops the flags that have lapsed.
local function flag(fleet, flags_key, drone, kind)
  local field, kept_ms = drone .. ':' .. kind, math.max(FLAG_KEPT_MS, 2 * fleet.slot_ms)
  if redis.call('HLEN', flags_key) >= MOST_FLAGS and redis.call('HEXISTS', flags_key, field) == 0 then return end
  redis.call('HSET', flags_key, field, digits(fleet.now_ms + kept_ms))
end

-- Forbids committing any slot that begins before `time_ms`.
local function hold_until(key, time_ms)
  if time_ms > tonumber(redis.call('GET', key) or 0) then redis.call('SET', key, digits(time_ms)) end
end

-- Returns a name for this run of Redis. Without INFO it is one of our own, which `forget_run` clears.
local function name_of_run()
  local has_info, info = pcall(redis.call, 'INFO', 'server')
  local run_id = has_info and string.match(info, 'run_id:(%w+)')
  if run_id then return run_id end
  redis.call('HSETNX', STORE, 'run', digits(NOW_MS))
  return redis.call('HGET', STORE, 'run')
end

-- Holds this slot and the next if Redis has restarted, since it may have lost schedules whose leases still run.
local function hold_if_restarted(fleet, hold_key)
  if fleet.stepped then return end
  local run_id = name_of_run()
  if redis.call('HGET', KEYS[1], 'run_id') ~= run_id then
    hold_until(hold_key, (fleet.slot + 2) * fleet.slot_ms)
    redis.call('HSET', KEYS[1], 'run_id', run_id)
  end
end

-- Returns why `slot` cannot be committed now, or nil if it can. 'late' also covers too early.
-- A stepped fleet decides two ahead, because the commit itself moves its clock on by one slot.
local function why_not_decide(fleet, hold_key, slot)
  if slot <= tonumber(redis.call('HGET', KEYS[1], 'committed') or -1) then return 'taken' end
  if slot ~= fleet.slot + (fleet.stepped and 2 or 1) then return 'late' end
  hold_if_restarted(fleet, hold_key)
  if not fleet.stepped and slot * fleet.slot_ms < tonumber(redis.call('GET', hold_key) or 0) then return 'held' end
end

-- Returns a drone's upload counters. Its total sent is base + highest. `heard` is the last slot in which its numbering
-- was seen in use, and `former` the boot before. A new drone counts from `start`, so that earlier uploads aren't lost.
local function uplink(stored, boot, start, slot)
  if not stored then
    return {boot = boot, highest = start, base = 0 - start, arrived = 0, slot = 0, slots = 0, heard = slot, former = -1}
  end
  local a, b, c, d, e, f, g, h = string.match(stored, '(%S+) (%S+) (%S+) (%S+) ?(%S*) ?(%S*) ?(%S*) ?(%S*)')
  return {boot = tonumber(a), highest = tonumber(b), base = tonumber(c), arrived = tonumber(d),
    slot = tonumber(e) or 0, slots = tonumber(f) or 0, heard = tonumber(g) or 0, former = tonumber(h) or -1}
end

local function uplink_text(link)
  return string.format('%d %d %d %d %d %d %d %d',
    link.boot, link.highest, link.base, link.arrived, link.slot, link.slots, link.heard, link.former)
end

-- Counts on from upload `number` of `boot`, leaving the totals as they are.
local function renumber(link, boot, number)
  if boot ~= link.boot then link.former = link.boot end
  link.boot, link.base, link.highest = boot, link.base + link.highest - number, number
end

-- Whether upload `number` of `boot` is too far back to belong to the numbering in use.
local function is_behind(link, boot, number)
  if boot == link.boot then return number <= link.highest - REORDER_WINDOW end
  return boot < link.boot or boot == link.former
end

-- Notes that `sent` uploads of `boot` have been sent. More than could have been sent since are not counted as lost.
local function count_sent(link, boot, sent, slot)
  local is_new_boot = boot ~= link.boot
  if is_new_boot then renumber(link, boot, 0) end
  local gap_slots = math.min(math.abs(slot - link.heard), UPLINK_LONGEST_GAP_SLOTS)
  if sent - link.highest > REORDER_WINDOW + MOST_SCANS_A_SLOT * gap_slots then
    renumber(link, boot, sent)
    link.jumped = not is_new_boot
  end
  link.highest, link.heard = math.max(link.highest, sent), slot
end

-- Returns the drone's counters if this upload is new. Otherwise nil, and 'full' if the fleet has no room for it.
-- One that is behind is a late packet, unless the numbering in use has gone quiet.
local function new_upload(fleet, uplinks_key, arrivals_key, drone, boot, seq, max_drones)
  local stored = redis.call('HGET', uplinks_key, drone)
  if not stored and redis.call('HLEN', uplinks_key) >= tonumber(max_drones) then return nil, 'full' end
  local link = uplink(stored, boot, seq - 1, fleet.slot)
  if is_behind(link, boot, seq) then
    if math.abs(fleet.slot - link.heard) < UPLINK_QUIET_SLOTS then return nil end
    renumber(link, boot, seq - 1)
    link.jumped = true
  end
  count_sent(link, boot, seq - 1, fleet.slot)
  link.highest = math.max(link.highest, seq)
  return not redis.call('ZSCORE', arrivals_key, digits(link.base + seq)) and link or nil
end

-- Bit k of link.slots says whether an upload arrived k slots before link.slot.
local function count_upload(fleet, uplinks_key, arrivals_key, drone, link, seq)
  redis.call('ZADD', arrivals_key, digits(link.base + seq), digits(link.base + seq))
  redis.call('ZREMRANGEBYRANK', arrivals_key, 0, -REORDER_WINDOW - 1)
  link.arrived = link.arrived + 1
  if fleet.slot ~= link.slot or link.slots == 0 then
    local passed = math.min(math.abs(fleet.slot - link.slot), UPLOAD_SLOTS_KEPT)
    link.slot, link.slots = fleet.slot, math.floor(link.slots * 2 ^ passed % 2 ^ UPLOAD_SLOTS_KEPT) + 1
  end
  redis.call('HSET', uplinks_key, drone, uplink_text(link))
end

local function oldest_scan_ms(fleet)
  return slot_begins_ms(fleet, slot_at(fleet, fleet.now_ms - SCANS_KEPT_MS) - 1)
end

-- Files a scan under the time it was taken, and marks its slot to be fused. False if it is too old for that.
local function file_scan(fleet, scans_key, unfused_key, time_ms, name, scan)
  if time_ms < math.max(oldest_scan_ms(fleet), fleet.epoch_ms) then return false end
  redis.call('ZADD', scans_key, digits(time_ms), digits(time_ms) .. ' ' .. name .. ' ' .. scan)
  if redis.call('HINCRBY', unfused_key, digits(slot_at(fleet, time_ms)), 1) == 1 then
    redis.call('ZREMRANGEBYSCORE', scans_key, '-inf', '(' .. digits(oldest_scan_ms(fleet)))
  end
  return true
end

