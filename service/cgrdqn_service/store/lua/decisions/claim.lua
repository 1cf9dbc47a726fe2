-- Tells other replicas that this one is deciding a slot. A claim only saves work: commit.lua keeps things safe.
-- It also closes the slot to new overrides, which therefore never make a decision start over.
-- It returns all that the decision reads: the fields ARGV[5...] and the hashes KEYS[4...] as read.lua does, each
-- drone's last two history entries in the order of KEYS[4], and the inputs of the slot that has just ended.
local hold, inputs, history_prefix = KEYS[2], KEYS[3], ARGV[4]
local slot, replica, takes_over = tonumber(ARGV[1]), ARGV[2], ARGV[3] == '1'

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local obstacle = why_not_decide(fleet, hold, slot)
if obstacle then return {obstacle} end
local claim = redis.call('HMGET', KEYS[1], 'claimed', 'claimant')
if claim[1] == ARGV[1] and claim[2] ~= replica and not takes_over then return {'claimed_by_another'} end
redis.call('HSET', KEYS[1], 'claimed', ARGV[1], 'claimant', replica)

local hashes, histories = {}, {}
for index = 4, #KEYS do hashes[index - 3] = redis.call('HGETALL', KEYS[index]) end
for index = 1, #hashes[1], 2 do
  local entries = redis.call('ZREVRANGE', history_prefix .. hashes[1][index], 0, 1)
  histories[#histories + 1] = '[' .. table.concat(entries, ',') .. ']'
end
local read = {'ok', fleet.now_ms, fleet.epoch_ms, redis.call('HMGET', KEYS[1], unpack(ARGV, 5)), hashes}
local ended = redis.call('ZRANGEBYSCORE', inputs, digits(slot - 2), digits(slot - 2))[1]
return {'ok', read, '[' .. table.concat(histories, ',') .. ']', ended}
