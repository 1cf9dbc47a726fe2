-- Queues a frame, unless it is a repeat, is not worth the networks' time, or finds no room.
local uplinks, arrivals, backlog, outcomes, queue, queued_bytes = KEYS[2], KEYS[3], unpack(KEYS, 6)
local drone, boot, seq, age_ms, modality, label, content = unpack(ARGV, 1, 7)
local min_confidence, min_gain = tonumber(ARGV[8]), tonumber(ARGV[9])
local max_drones, max_backlog, max_frames, max_bytes = unpack(ARGV, 10)

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local link, refusal = new_upload(uplinks, arrivals, drone, tonumber(boot), tonumber(seq), max_drones)
if refusal then return {refusal} end
local waiting = tonumber(redis.call('HGET', backlog, drone) or 0)
if not link then return {'repeat', waiting} end

-- A slot's leases also hold what its decision expected of each frame. Where it expected nothing, none is dropped.
local time_ms = fleet.now_ms - age_ms
local slot = slot_at(fleet, time_ms)
local leases, gain_field = KEYS[4 + slot % 2], drone .. ':' .. modality
local expected = redis.call('HMGET', leases, ':slot', ':' .. modality, gain_field)
local is_expected, outcome = expected[1] == digits(slot), 'queued'
if is_expected and tonumber(expected[2] or 1) < min_confidence then
  outcome = 'low_confidence'
elseif is_expected and tonumber(expected[3] or 1) < min_gain then
  outcome = 'low_gain'
elseif waiting >= tonumber(max_backlog) then
  outcome = 'backlog'
elseif redis.call('XLEN', queue) >= tonumber(max_frames)
    or #content + (redis.call('GET', queued_bytes) or 0) > tonumber(max_bytes) then
  outcome = 'queue_full'
end
local has_room = outcome ~= 'backlog' and outcome ~= 'queue_full'

redis.call('HINCRBY', outcomes, has_room and outcome or 'refused', 1)
if has_room then count_upload(uplinks, arrivals, drone, link, seq) end
if outcome == 'queued' then
  redis.call('XADD', queue, '*', 'label', label, 'time_ms', digits(time_ms), 'content', content)
  redis.call('INCRBY', queued_bytes, #content)
  waiting = redis.call('HINCRBY', backlog, drone, 1)
  -- A level's further frames are only in case this one was lost.
  if is_expected and expected[3] then redis.call('HSET', leases, gain_field, 0) end
end
return {outcome, waiting}
