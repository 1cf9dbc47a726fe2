-- Takes a report if it is the drone's newest, and returns its leases unless a later boot has taken over.
local reports, uplinks, history = KEYS[2], KEYS[3], KEYS[4]
local drone, report, entry, max_drones = ARGV[1], ARGV[5], ARGV[6], ARGV[7]
local boot, seq, uploads_sent = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
if has_no_room(uplinks, drone, max_drones) then return {'full'} end

local function lease(slot)
  local held = redis.call('HMGET', KEYS[5 + slot % 2], ':slot', drone)
  return tonumber(held[1] or -1) == slot and held[2] or ''
end
local now, following = lease(fleet.slot), lease(fleet.slot + 1)

local link = uplink(uplinks, drone, boot, uploads_sent, uploads_sent)
if not link then now, following = '', '' end  -- Two processes under one id must not both sense.
local last_boot, last_seq = string.match(redis.call('HGET', reports, drone) or '-1 -1', '(%S+) (%S+)')
local accepted = link and (boot > tonumber(last_boot) or seq > tonumber(last_seq))
if accepted then
  local slot, commanded = digits(fleet.slot), string.match(now, '%d') or 0
  redis.call('HSET', reports, drone, table.concat({ARGV[2], ARGV[3], slot, report}, ' '))
  save_uplink(uplinks, drone, link)
  remember(fleet, history, fleet.slot, '[' .. slot .. ',' .. entry .. ',' .. commanded .. ']')
end
return {'ok', fleet.now_ms, fleet.epoch_ms, fleet.slot_ms, accepted and 1 or 0, link and 0 or 1, now, following}
