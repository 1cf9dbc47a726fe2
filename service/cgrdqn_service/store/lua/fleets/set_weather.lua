-- Sets a fleet's weather. Each field in ARGV[3...] keeps the latest report to have given that, after its time.
local report, observed_ms = ARGV[1], ARGV[2]

if not open_fleet() then return {'no_fleet'} end
redis.call('HSET', KEYS[1], 'weather', report)
for index = 3, #ARGV do
  local kept_ms = string.match(redis.call('HGET', KEYS[1], ARGV[index]) or '', '^%S+')
  if not kept_ms or tonumber(kept_ms) <= tonumber(observed_ms) then
    redis.call('HSET', KEYS[1], ARGV[index], observed_ms .. ' ' .. report)
  end
end
return {'ok'}
