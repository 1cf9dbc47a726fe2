-- Takes each report that is its drone's newest, and returns its leases unless a later boot has taken over.
-- ARGV[2] has a line for each report, and KEYS[6...] are the drones' histories in the same order.
local reports, uplinks, max_drones = KEYS[2], KEYS[3], tonumber(ARGV[1])
local LINE = '([^\t]+)\t(%d+) (%d+) (%d+) (%S+) ([^\n]+)\n'

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local slot = digits(fleet.slot)

local drones, lines = {}, {}
for drone, boot, seq, uploads_sent, entry, report in string.gmatch(ARGV[2], LINE) do
  drones[#drones + 1], lines[#lines + 1] = drone, {boot, seq, tonumber(uploads_sent), entry, report}
end

local function leases(of_slot)
  local key = KEYS[4 + of_slot % 2]
  return redis.call('HGET', key, ':slot') == digits(of_slot) and redis.call('HMGET', key, unpack(drones)) or {}
end
local now, following = leases(fleet.slot), leases(fleet.slot + 1)
local last_report, last_link = {}, {}
for index, stored in ipairs(redis.call('HMGET', reports, unpack(drones))) do last_report[drones[index]] = stored end
for index, stored in ipairs(redis.call('HMGET', uplinks, unpack(drones))) do last_link[drones[index]] = stored end
local room = max_drones - redis.call('HLEN', uplinks)
local new_reports, new_links, verdicts = {}, {}, {}

local function take(index, drone, boot, seq, uploads_sent, entry, report)
  if not last_link[drone] then
    if room <= 0 then return 'full' end
    room = room - 1
  end
  local link = uplink(last_link[drone], tonumber(boot), uploads_sent, uploads_sent)
  if not link then return 'superseded,,' end  -- Two processes under one id must not both sense.
  local granted = ',' .. (now[index] or '') .. ',' .. (following[index] or '')
  local last_boot, last_seq, last_slot = string.match(last_report[drone] or '-1 -1 -1', '(%S+) (%S+) (%S+)')
  if boot == last_boot and tonumber(seq) <= tonumber(last_seq) then return 'repeat' .. granted end

  -- The history comes first: a store that is out of memory refuses only a script's first write.
  local history, since = KEYS[5 + index], tonumber(last_slot)
  entry = '[' .. slot .. ',' .. entry .. ',' .. string.sub(now[index] or '0', 1, 1) .. ']'
  if since >= 0 and since < fleet.slot and not is_tidying_due(since, fleet.slot) then
    redis.call('ZADD', history, slot, entry)
  else
    remember(fleet, history, fleet.slot, entry)
  end
  last_report[drone], last_link[drone] = boot .. ' ' .. seq .. ' ' .. slot .. ' ' .. report, uplink_text(link)
  new_reports[#new_reports + 1], new_reports[#new_reports + 2] = drone, last_report[drone]
  new_links[#new_links + 1], new_links[#new_links + 2] = drone, last_link[drone]
  return 'accepted' .. granted
end

for index, drone in ipairs(drones) do verdicts[index] = take(index, drone, unpack(lines[index])) end
if #new_reports > 0 then
  redis.call('HSET', reports, unpack(new_reports))
  redis.call('HSET', uplinks, unpack(new_links))
end
return {'ok', fleet.now_ms, fleet.epoch_ms, fleet.slot_ms, table.concat(verdicts, '\n')}
