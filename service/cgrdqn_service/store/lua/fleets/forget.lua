-- Ends a deletion. It is a script because a full store refuses a transaction, even one that only frees.
if redis.call('HEXISTS', KEYS[1], 'closed') == 1 then
  redis.call('UNLINK', KEYS[1])
  redis.call('SREM', KEYS[2], ARGV[1])
end
return {'ok'}
