-- The pinwatch operator's word on a worker. Without a recent one, nobody knows that its work is moving.
local status = obj.status or {}
if status.state == nil then
  return { status = "Progressing", message = "The pinwatch operator has not reported on this worker yet" }
end
if require("os").time() > (status.validUntil or 0) then
  return { status = "Degraded", message = "PinwatchOperatorGone: the operator has stopped reporting on this worker" }
end
return { status = status.state, message = status.message or "" }
