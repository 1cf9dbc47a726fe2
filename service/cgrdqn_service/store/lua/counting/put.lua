-- Keeps a drone's new watches for their sites, notes the slots in which it delivered, and files their scans.
-- ARGV[7] lists each watch's start, end, sites and scans' times. Each watch, then its scans, follow in ARGV[8...].
local uplinks, latest, flags, disbelieved, scans, unfused = unpack(KEYS, 4)
local drone, boot, max_drones, oldest_ms, bytes_per_ms, burst_ms = unpack(ARGV, 1, 6)
local watches = cjson.decode(ARGV[7])

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local stored = redis.call('HGET', uplinks, drone)
if not stored and redis.call('HLEN', uplinks) >= tonumber(max_drones) then return {'full'} end
local link, whole_ms, last_sites = uplink(stored, tonumber(boot), 0, fleet.slot), sender(latest, drone)
if whole_ms - fleet.now_ms > tonumber(burst_ms) then return {'over_allowance'} end

local is_flagged = redis.call('HEXISTS', flags, drone .. ':phantom_vehicles') == 1
local own_scan_slot = tonumber(string.match(redis.call('HGET', latest, drone) or '-9', '%S+'))

local function note_delivery(slot)
  if link.highest > 0 then return end  -- Its numbered uploads tell, slot by slot. A watch covers several.
  if slot > link.slot or link.slots == 0 then
    link.slots = math.floor(link.slots * 2 ^ math.min(math.abs(slot - link.slot), UPLOAD_SLOTS_KEPT) % 2 ^ UPLOAD_SLOTS_KEPT)
    link.slot = slot
  end
  local age = link.slot - slot
  if age < UPLOAD_SLOTS_KEPT and math.floor(link.slots / 2 ^ age) % 2 == 0 then link.slots = link.slots + 2 ^ age end
end

local kept, bytes, at = 0, 0, 8
for _, watch in ipairs(watches) do
  local from_ms, until_ms, sites, scan_times_ms = unpack(watch)
  local is_new = false
  for _, site in ipairs(from_ms >= fleet.now_ms - oldest_ms and sites or {}) do
    if redis.call('ZADD', PREFIX .. 'watches:' .. site, digits(from_ms), ARGV[at]) == 1 then
      is_new, bytes = true, bytes + #ARGV[at]
      mark_uncounted(fleet, site, from_ms, until_ms)
    end
  end
  if is_new then
    kept, last_sites = kept + 1, cjson.encode(sites)
    if is_flagged then disbelieve(disbelieved, drone, from_ms, from_ms) end
    for index, time_ms in ipairs(scan_times_ms) do  -- A drone's own detections are the better scan.
      if own_scan_slot < slot_at(fleet, time_ms) - 1 and file_scan(fleet, scans, unfused, time_ms, 'tracks', ARGV[at + index]) then
        bytes = bytes + #ARGV[at + index] * SCANS_KEPT_MS / oldest_ms
      end
    end
  end
  -- A watch can be sent only once it has ended, so it also stands for the slot after.
  local last_slot = math.min(slot_at(fleet, until_ms - 1) + (fleet.stepped and 0 or 1), fleet.slot)
  for slot = math.max(slot_at(fleet, from_ms), last_slot - UPLOAD_SLOTS_KEPT), last_slot do note_delivery(slot) end
  at = at + 1 + #scan_times_ms
end

redis.call('HSET', uplinks, drone, uplink_text(link))
if kept > 0 then
  whole_ms = math.max(whole_ms, fleet.now_ms) + bytes / bytes_per_ms
  redis.call('HSET', latest, drone .. '\ttracks', digits(whole_ms) .. ' ' .. last_sites)
end
return {'ok', kept}
