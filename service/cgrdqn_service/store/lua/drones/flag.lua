-- Flags drones. ARGV has each drone's id, then the kind of its fault.
local fleet = open_fleet()
if not fleet then return {'no_fleet'} end
for first = 1, #ARGV, 2 do flag(fleet, KEYS[2], ARGV[first], ARGV[first + 1]) end
return {'ok'}
