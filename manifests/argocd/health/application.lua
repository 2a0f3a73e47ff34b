-- Argo CD gives an Application no health of its own, and without one the waves of the root order nothing.
local status = obj.status or {}
local health = status.health or {}
local operation = status.operationState

if operation ~= nil then
  local retrying = operation.phase == "Running" and (operation.retryCount or 0) > 0
  if retrying or operation.phase == "Failed" or operation.phase == "Error" then
    return { status = "Degraded", message = "The sync fails: " .. (operation.message or "") }
  end
end

-- A new Application is Healthy as soon as its Namespace exists, and stays so until it is compared again after its
-- sync. Being out of sync later is no reason to wait: an object that may not be pruned keeps it so for good.
if (status.sync or {}).status ~= "Synced" then
  local history = status.history or {}
  if #history == 0 or (status.reconciledAt or "") <= (history[#history].deployedAt or "") then
    return { status = "Progressing", message = "Its sync has not ended" }
  end
end
return { status = health.status or "Progressing", message = health.message or "" }
