-- Returns the newest entries of each history in KEYS, as a JSON list of lists. ARGV: last slot, first slot, limit.
local histories = {}
for index, key in ipairs(KEYS) do
  histories[index] = '[' .. table.concat(redis.call('ZREVRANGEBYSCORE', key, ARGV[1], ARGV[2], 'LIMIT', 0, ARGV[3]), ',') .. ']'
end
return {'ok', '[' .. table.concat(histories, ',') .. ']'}
