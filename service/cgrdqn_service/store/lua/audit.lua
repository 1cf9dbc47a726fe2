-- Adds an entry to the audit log in KEYS[1].
audit(KEYS[1], ARGV[1])
return {'ok'}
