-- Replaces the list of policies, unless it has changed meanwhile, and adds or removes a policy's file with it.
local list, log, file = unpack(KEYS)
local before, after, entry, content = unpack(ARGV)

if is_logged(log, entry) then return {'ok'} end
if (redis.call('GET', list) or '') ~= before then return {'stale'} end
redis.call('SET', list, after)
if file and content == '' then redis.call('UNLINK', file) elseif file then redis.call('SET', file, content) end
audit(log, entry)
return {'ok'}
