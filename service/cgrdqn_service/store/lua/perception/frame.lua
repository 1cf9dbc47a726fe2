-- Queues a frame, unless it is a repeat, is not worth the networks' time, or finds no room.
-- The first call has no content key. Where it would queue the frame, it returns 'wanted' and changes nothing.
local uplinks, arrivals, backlog, outcomes, latest, queued, queue, queued_bytes = KEYS[2], KEYS[3], unpack(KEYS, 6)
local content_key, drone, boot, seq, age_ms, modality, label, size = unpack(ARGV, 1, 8)
local min_confidence, min_gain = tonumber(ARGV[9]), tonumber(ARGV[10])
local max_drones, max_backlog, max_frames, max_bytes = unpack(ARGV, 11)

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local link, refusal = new_upload(fleet, uplinks, arrivals, drone, tonumber(boot), tonumber(seq), max_drones)
if refusal then return {refusal} end
local waiting = tonumber(redis.call('HGET', backlog, drone) or 0)
if not link then return {'repeat', waiting} end

-- The leases hash also holds the decision's confidence and gain for each frame. A frame with neither is kept.
local time_ms, sensor = fleet.now_ms - age_ms, drone .. ':' .. modality
local expected = redis.call('HMGET', KEYS[4 + fleet.slot % 2], ':slot', ':' .. modality, sensor)
if expected[1] ~= digits(fleet.slot) then expected = {} end
-- A sensor's later frames in a slot only back up the first, so they have no gain.
local slot = digits(slot_at(fleet, time_ms))
local gain = expected[3] and redis.call('HGET', latest, sensor) == slot and 0 or tonumber(expected[3] or 1)

local outcome = 'queued'
if tonumber(expected[2] or 1) < min_confidence then
  outcome = 'low_confidence'
elseif gain < min_gain then
  outcome = 'low_gain'
elseif waiting >= tonumber(max_backlog) then
  outcome = 'backlog'
elseif redis.call('XLEN', queue) >= tonumber(max_frames)
    or size + (redis.call('GET', queued_bytes) or 0) > tonumber(max_bytes) then
  outcome = 'queue_full'
elseif content_key == '' then
  return {'wanted', waiting}
end
local has_room = outcome ~= 'backlog' and outcome ~= 'queue_full'

redis.call('HINCRBY', outcomes, has_room and outcome or 'refused', 1)
if has_room then count_upload(fleet, uplinks, arrivals, drone, link, seq) end
if outcome == 'queued' then
  redis.call('XADD', queue, '*', 'label', label, 'time_ms', digits(time_ms), 'content', content_key, 'size', size,
    'queued_ms', digits(NOW_MS))
  redis.call('INCRBY', queued_bytes, size)
  redis.call('SADD', queued, content_key)
  redis.call('HSET', latest, sensor, slot)
  waiting = redis.call('HINCRBY', backlog, drone, 1)
end
return {outcome, waiting}
