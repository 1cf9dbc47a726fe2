-- Logs a deletion of the period from ARGV[3] to ARGV[4], in seconds, and drops the hourly summaries wholly within it.
-- The newest stays, since the next decision would write it again.
local summaries, erased, log = unpack(KEYS, 5)
local entry, first_hour, end_hour = ARGV[2], math.ceil(ARGV[3] / 3600), math.floor(ARGV[4] / 3600)

write_even_if_full()
audit(log, entry)
local newest = redis.call('ZREVRANGE', summaries, 0, 0)[1]
if newest then
  end_hour = math.min(end_hour, redis.call('ZSCORE', summaries, newest))
  if first_hour < end_hour then
    redis.call('ZREMRANGEBYSCORE', summaries, digits(first_hour), digits(end_hour - 1))
    redis.call('SADD', erased, digits(first_hour) .. ' ' .. digits(end_hour))
  end
end
return {'ok'}
