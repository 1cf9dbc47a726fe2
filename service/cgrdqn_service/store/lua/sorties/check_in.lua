-- Keeps a drone's check-in unless its process has sent a later one. An entry is:
--   instance, seq, heard_ms, contested_ms, state
-- A change of process may be a twin's, so it contests the id for ARGV[5] ms.
local check_ins, drone, instance, seq, state, contest_ms = KEYS[2], unpack(ARGV)

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local stored = redis.call('HGET', check_ins, drone)
local holder, held_seq, contested_ms = string.match(stored or '', '^(%S+) (%d+) %d+ (%d+)')
if holder == instance and tonumber(seq) <= tonumber(held_seq) then return {'ok'} end
if holder and holder ~= instance then contested_ms = digits(fleet.now_ms + contest_ms) end
local entry = table.concat({instance, seq, digits(fleet.now_ms), contested_ms or '0', state}, ' ')
redis.call('HSET', check_ins, drone, entry)
return {'ok'}
