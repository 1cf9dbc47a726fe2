-- Keeps a token's record under its hash, or revokes the token if the record is empty.
local tokens, mark, log = unpack(KEYS)
local hash, record, entry, max_tokens = unpack(ARGV)

if is_logged(log, entry) then return {'ok'} end
if record == '' then
  if redis.call('HDEL', tokens, hash) == 0 then return {'no_token'} end
else
  if redis.call('HLEN', tokens) >= tonumber(max_tokens) then return {'too_many_tokens'} end
  redis.call('HSET', tokens, hash, record)
end
redis.call('SET', mark, string.match(entry, '%S+'))
audit(log, entry)
return {'ok'}
