-- The pinwatch operator's word on a worker. Without a recent one, nobody knows that its work is moving.
-- It is never Progressing for long: a sync in which another object was refused waits for that to end.
local os = require("os")
local status = obj.status or {}
local gone = { status = "Degraded", message = "PinwatchOperatorGone: no operator is reporting on this worker" }

if status.state == nil then
  local created = (obj.metadata or {}).creationTimestamp
  if created ~= nil and created < os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() - 300) then
    return gone
  end
  return { status = "Progressing", message = "The pinwatch operator has not reported on this worker yet" }
end
if os.time() > (status.validUntil or 0) then
  return gone
end
if status.state == "Progressing" and os.time() > (status.since or 0) + 600 then
  return { status = "Degraded", message = "For over ten minutes, " .. (status.message or "") }
end
return { status = status.state, message = status.message or "" }
