-- Returns a token's record, and the mark of the last change to any token, at one instant.
return {'ok', redis.call('HGET', KEYS[1], ARGV[1]) or '', redis.call('GET', KEYS[2]) or ''}
