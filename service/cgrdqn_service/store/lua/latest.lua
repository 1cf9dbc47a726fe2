-- The newest entries of each history in KEYS, as one JSON list of lists. ARGV is the last slot, the first, and how many.
local histories = {}
for index, key in ipairs(KEYS) do
  histories[index] = '[' .. table.concat(redis.call('ZREVRANGEBYSCORE', key, ARGV[1], ARGV[2], 'LIMIT', 0, ARGV[3]), ',') .. ']'
end
return {'ok', '[' .. table.concat(histories, ',') .. ']'}
