-- Posts ARGV[3...], which are keys and payloads in turn. ARGV[2] is 1 if they come from a fleet that is being deleted.
if ARGV[2] == '1' then
  if redis.call('HEXISTS', KEYS[1], 'closed') == 0 then return {'no_fleet'} end
  write_even_if_full()
elseif not open_fleet() then
  return {'no_fleet'}
end
for index = 3, #ARGV, 2 do post(ARGV[index], ARGV[index + 1]) end
return {'ok'}
