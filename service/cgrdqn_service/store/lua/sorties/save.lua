-- Replaces the plan or the ledger, and logs any audit entry, unless either has changed since it was read.
-- Versions are random, so that none comes round again in a Redis that has lost writes.
local run, plan_version, ledger_version, name, version, text, entry, vitals = unpack(ARGV)

if not open_fleet() then return {'no_fleet'} end
if redis.call('HGET', KEYS[2], name .. '_version') == version then return {'ok'} end
local stored = redis.call('HMGET', KEYS[2], 'plan_version', 'ledger_version')
if (stored[1] or '') ~= plan_version or (stored[2] or '') ~= ledger_version or name_of_run() ~= run then
  return {'stale'}
end
redis.call('HSET', KEYS[2], name, text, name .. '_version', version)
if vitals ~= '' then redis.call('HSET', KEYS[2], 'vitals', vitals) end
if entry ~= '' then audit(KEYS[3], entry) end
return {'ok'}
