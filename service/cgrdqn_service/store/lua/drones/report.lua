-- Takes each report that is its drone's newest, and returns its leases, so that no slot is leased to two processes.
-- ARGV[2] has a line for each report, and KEYS[7...] are the drones' histories in the same order.
--
-- A drone's entry in `reports` describes the process that holds its id:
--   boot, seq, slot, instance   of its last accepted report, which ends the entry. With no instance, '.'
--   first, leased               the first slot that it may be leased, and the last that anyone was
--   wary                        until this slot each lease is handed out once, as a twin may pass for the holder
--   rivals                      the boot that it displaced, and the boot, seq and slot of the last report refused
local reports, uplinks, flags, max_drones = KEYS[2], KEYS[3], KEYS[6], tonumber(ARGV[1])
local LINE = '([^\t]+)\t(%d+) (%d+) (%S+) (%d+) (%a+) (%S+) ([^\n]+)\n'
local NO_INSTANCE, NO_RIVALS, WARY_SLOTS = '.', '-1,-1,-1,-1', 10

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local slot, next_slot = digits(fleet.slot), digits(fleet.slot + 1)

local drones, lines = {}, {}
for drone, boot, seq, instance, uploads_sent, sender, entry, report in string.gmatch(ARGV[2], LINE) do
  drones[#drones + 1] = drone
  lines[#lines + 1] = {
    boot = boot, seq = seq, instance = instance, uploads_sent = tonumber(uploads_sent), sender = sender,
    entry = entry, report = report,
  }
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

local function last_slot_decided(index)
  return following[index] and next_slot or now[index] and slot or '-1'
end

local function holder_of(index, drone)
  local stored = last_report[drone]
  if not stored then  -- If it has leases it was removed, and another process may still hold them.
    return {boot = '-1', slot = '-1', leased = last_slot_decided(index), wary = '0', rivals = NO_RIVALS}
  end
  local boot, seq, heard, instance, first, leased, wary, rivals, report_at =
    string.match(stored, '^(%d+) (%d+) (%d+) ([^ {]+) (%S+) (%S+) (%S+) (%S+) ()')
  if not boot then  -- Layouts 1 and 2 have only the first three.
    boot, seq, heard, report_at = string.match(stored, '^(%d+) (%d+) (%d+) ()')
    instance, first, leased, wary, rivals = NO_INSTANCE, '0', digits(heard + 1), '0', NO_RIVALS
  end
  return {
    boot = boot, seq = seq, slot = heard, instance = instance, first = first, leased = leased, wary = wary,
    rivals = rivals, report = string.sub(stored, report_at),
  }
end

local function keep(drone, h)
  local text = h.boot .. ' ' .. h.seq .. ' ' .. h.slot .. ' ' .. h.instance .. ' ' .. h.first .. ' ' .. h.leased
    .. ' ' .. h.wary .. ' ' .. h.rivals .. ' ' .. h.report
  if text == last_report[drone] then return end
  last_report[drone] = text
  new_reports[#new_reports + 1], new_reports[#new_reports + 2] = drone, text
end

-- Returns the holder's leases as a verdict lists them. With `only_new`, none that was handed out before.
local function hand_out(index, holder, only_new)
  if only_new then holder.first = digits(holder.leased + 1) end
  local first, last = tonumber(holder.first), last_slot_decided(index)
  if tonumber(last) > tonumber(holder.leased) then holder.leased = last end
  return ',' .. (first <= fleet.slot and now[index] or '') .. ',' .. (first <= fleet.slot + 1 and following[index] or '')
end

local silent_after_slots
local function is_silent(heard_slot)
  if fleet.slot - heard_slot < 2 then return false end
  silent_after_slots = silent_after_slots
    or cjson.decode(redis.call('HGET', KEYS[1], 'spec')).limits.silent_after_slots
  return fleet.slot - heard_slot >= silent_after_slots
end

-- Judges a report that is not simply the holder's next. Returns 'takes_over', 'repeat', 'late', 'contested' or 'superseded'.
local function judge(drone, holder, line)
  if not holder.report then return 'takes_over' end
  local boot, seq, held_boot = tonumber(line.boot), tonumber(line.seq), tonumber(holder.boot)
  local former, rival_boot, rival_seq, rival_slot = string.match(holder.rivals, '(.-),(.-),(.-),(.+)')
  local is_former, is_holders = line.boot == former, boot == held_boot and line.instance == holder.instance
  local has_instance = line.instance ~= NO_INSTANCE
  local defers_to_bridge = line.sender == 'drone' and string.find(holder.report, '"switched":[tf]')
  -- A process that is alive reports again in a later slot. A delayed packet does not.
  local persists = line.boot == rival_boot and seq > tonumber(rival_seq) and fleet.slot > tonumber(rival_slot)
    and fleet.slot - rival_slot <= WARY_SLOTS
  local is_copy = is_holders and line.seq == holder.seq and (has_instance or line.report == holder.report)
  if is_copy and (has_instance or not persists) then return 'repeat' end

  local is_later = boot > held_boot and not is_former and not defers_to_bridge
  if is_later or ((persists or boot > held_boot) and is_silent(holder.slot)) then
    local outranked = tonumber(former) > math.max(boot, held_boot)  -- It could still displace this one, so it stays.
    holder.rivals = ((outranked or boot == held_boot) and former or holder.boot) .. ',-1,-1,-1'
    return 'takes_over'
  end

  if line.boot ~= rival_boot or slot ~= rival_slot then
    holder.rivals = table.concat({former, line.boot, line.seq, slot}, ',')
  end
  local may_be_late = is_former or (is_holders and line.seq ~= holder.seq)
  if may_be_late and not persists then
    return is_holders and 'late' or boot < held_boot and 'superseded' or 'contested'
  end
  if is_holders and not has_instance then holder.wary = digits(fleet.slot + WARY_SLOTS) end
  flag(fleet, flags, drone, boot < held_boot and 'boot_went_back' or 'shared_id')
  return boot < held_boot and 'superseded' or 'contested'
end

-- Brings a drone's upload counters into line with its holder's report. An `uploads_sent` of 0 may mean unstated.
local function note_uploads(drone, line, takes_over)
  local boot, sent = tonumber(line.boot), line.uploads_sent
  local link = uplink(last_link[drone], boot, sent, fleet.slot)
  if line.sender == 'bridge' and sent == 0 then  -- The aircraft may upload by itself, under a boot of its own.
    if last_link[drone] then return end
  elseif is_behind(link, boot, sent) and (sent > 0 or boot ~= link.boot) then
    renumber(link, boot, sent)
    link.heard, link.jumped = fleet.slot, not takes_over
  elseif sent > 0 or boot ~= link.boot or link.highest == 0 then
    count_sent(link, boot, sent, fleet.slot)
  end
  if link.jumped then flag(fleet, flags, drone, 'upload_numbers') end
  last_link[drone] = uplink_text(link)
  new_links[#new_links + 1], new_links[#new_links + 2] = drone, last_link[drone]
end

local function take(index, drone, line)
  if not last_link[drone] then
    if room <= 0 then return 'full' end
    room = room - 1
  end
  local holder = holder_of(index, drone)
  local is_next = line.boot == holder.boot and line.instance == holder.instance
    and tonumber(line.seq) > tonumber(holder.seq)
  local outcome = is_next and 'accepted' or judge(drone, holder, line)
  local is_wary, takes_over = fleet.slot < tonumber(holder.wary), outcome == 'takes_over'
  if not (is_next or takes_over) then
    local granted = outcome == 'repeat' and hand_out(index, holder, is_wary and holder.slot ~= slot) or ',,'
    keep(drone, holder)
    return outcome .. granted
  end

  -- The history comes first: a store that is out of memory refuses only a script's first write.
  local history, since = KEYS[6 + index], tonumber(holder.slot)
  local entry = '[' .. slot .. ',' .. string.gsub(line.entry, '#', string.sub(now[index] or '0', 1, 1)) .. ']'
  if since >= 0 and since < fleet.slot and not is_tidying_due(since, fleet.slot) then
    redis.call('ZADD', history, slot, entry)
  else
    remember(fleet, history, fleet.slot, entry)
  end
  holder.boot, holder.seq, holder.instance = line.boot, line.seq, line.instance
  holder.slot, holder.report = slot, line.report
  local granted = hand_out(index, holder, takes_over or is_wary)
  keep(drone, holder)
  note_uploads(drone, line, takes_over)
  return 'accepted' .. granted
end

for index, drone in ipairs(drones) do verdicts[index] = take(index, drone, lines[index]) end
if #new_reports > 0 then redis.call('HSET', reports, unpack(new_reports)) end
if #new_links > 0 then redis.call('HSET', uplinks, unpack(new_links)) end
return {'ok', fleet.now_ms, fleet.epoch_ms, fleet.slot_ms, table.concat(verdicts, '\n')}
