-- Notes that replica ARGV[1] sees archive ARGV[2], which is empty if it sees none, for ARGV[3] ms.
-- Returns each replica that sees another or none. KEYS[2] has those that are alive, even of an earlier release.
local sightings, replicas = unpack(KEYS)
local replica, archive = ARGV[1], ARGV[2]

redis.call('HDEL', sightings, replica)  -- A script that first frees something may write to a full store.
redis.call('HSET', sightings, replica, digits(NOW_MS + ARGV[3]) .. ' ' .. archive)
local seen, others = {}, {}
for _, key in ipairs({replicas, sightings}) do
  local stored = redis.call('HGETALL', key)
  for index = 1, #stored, 2 do
    local until_ms, value = string.match(stored[index + 1], '(%d+) (%S*)')
    if tonumber(until_ms) > NOW_MS then
      seen[stored[index]] = key == sightings and value or ''
    elseif key == sightings then
      redis.call('HDEL', sightings, stored[index])
    end
  end
end
for name, value in pairs(seen) do
  if value ~= archive then table.insert(others, name) end
end
return {'ok', others}
