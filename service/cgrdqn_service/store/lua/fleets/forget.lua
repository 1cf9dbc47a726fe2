-- Ends a deletion. It is a script because a full store refuses a transaction, even one that only frees.
if redis.call('HEXISTS', KEYS[1], 'closed') == 1 then
  redis.call('UNLINK', KEYS[1])
  redis.call('SREM', KEYS[5], FLEET_ID)
  redis.call('ZADD', DELETIONS, digits(NOW_MS), digits(NOW_MS))
  mark_waiting()
end
return {'ok'}
