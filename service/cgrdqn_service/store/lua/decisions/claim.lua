-- Tells other replicas that this one is deciding a slot. A claim only saves work: commit.lua keeps things safe.
-- It also closes the slot to new overrides, which therefore never make a decision start over.
local hold = KEYS[2]
local slot, replica, takes_over = tonumber(ARGV[1]), ARGV[2], ARGV[3] == '1'

local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
local obstacle = why_not_decide(fleet, hold, slot)
if obstacle then return {obstacle} end
local claim = redis.call('HMGET', KEYS[1], 'claimed', 'claimant')
if claim[1] == ARGV[1] and claim[2] ~= replica and not takes_over then return {'claimed_by_another'} end
redis.call('HSET', KEYS[1], 'claimed', ARGV[1], 'claimant', replica)
return {'ok'}
