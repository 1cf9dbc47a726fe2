-- Returns the name of this run of Redis, then the plan and the ledger, each after its version.
-- One whose version is that in ARGV is left out, since the caller has it.
if not open_fleet() then return {'no_fleet'} end
local reply = {'ok', name_of_run()}
for index, name in ipairs({'plan', 'ledger'}) do
  local version = redis.call('HGET', KEYS[2], name .. '_version') or ''
  table.insert(reply, version)
  table.insert(reply, version ~= ARGV[index] and redis.call('HGET', KEYS[2], name) or '')
end
return reply
