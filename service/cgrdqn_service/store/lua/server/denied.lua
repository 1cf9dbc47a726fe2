-- Returns the commands that the user may not run on each of KEYS. Each of ARGV is a call, with K for the key.
local denied = {}
if not redis.acl_check_cmd then return denied end  -- Before Redis 7.
for _, call in ipairs(ARGV) do
  for _, key in ipairs(KEYS) do
    local words = {}
    for word in string.gmatch(call, '%S+') do words[#words + 1] = word == 'K' and key or word end
    local is_known, is_allowed = pcall(redis.acl_check_cmd, unpack(words))
    if not (is_known and is_allowed) then
      denied[#denied + 1] = words[1]
      break
    end
  end
end
return denied
