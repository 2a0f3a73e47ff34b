-- Argo CD health of a WorkerDeployment. Lua 5.1 with no string or math library, as Argo CD runs it.
local function health(status, message)
  return { status = status, message = message }
end

-- Comparing is the only way here to match a prefix.
local function starts_with(text, prefix)
  return text ~= nil and text >= prefix and text < prefix .. "~"
end

local status = obj.status or {}
local rollout = (obj.spec or {}).rollout or {}
local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local ready = conditions.Ready
local progressing = conditions.Progressing or {}

if ready == nil or (ready.observedGeneration or 0) < (obj.metadata.generation or 0) then
  return health("Progressing", "The controller has not seen this spec yet")
end

local target = status.targetVersion or {}
local build = target.buildID or "?"
local reason = (ready.reason or "") .. ": " .. (ready.message or "")

-- While a halt stands, pinwatch is the manager, under an identity that names the build and what was done.
local manager = status.managerIdentity
if starts_with(manager, "pinwatch-halt/") then
  return health("Degraded", "RolloutHalted: release a fix or a revert. Halted as " .. manager)
end

-- In an ordinary release the controller calls itself blocked for a moment, and then tries again: Temporal has
-- rate-limited it, a new build's queue does not take its gate yet, or it has just cleared a ramp.
local passing = {
  "Rate limited",
  "Plan execution failed: unable to start test workflow execution: Pinned version",
  "Plan execution failed: unable to update metadata after setting current deployment: BuildID cannot be empty",
}
-- A refused read says nothing about a rollout that had ended. Only RolloutComplete remembers that it had.
local complete = ready.status == "True"
if starts_with(ready.message, "Rate limited") and target.status == "Current" then
  complete = (conditions.RolloutComplete or {}).observedGeneration == obj.metadata.generation
end
for _, prefix in ipairs(passing) do
  if not complete and starts_with(ready.message, prefix) then
    return health("Progressing", reason)
  end
end

-- The conditions never mention a failed gate. A build that ramps after its gate was removed is past it.
local failed = { Failed = true, Canceled = true, Terminated = true, TimedOut = true }
if target.status ~= "Current" and (target.status ~= "Ramping" or rollout.gate ~= nil) then
  for _, run in ipairs(target.testWorkflows or {}) do
    if failed[run.status] then
      return health("Degraded", "GateFailed: the gate of build " .. build .. " ended as " .. run.status)
    end
  end
end

if complete then
  -- After a revert the conditions say "complete" while the abandoned build keeps its share.
  for _, version in ipairs(status.deprecatedVersions or {}) do
    if version.status == "Ramping" then
      return health("Degraded", "StaleRamp: superseded build " .. (version.buildID or "?") .. " still takes traffic")
    end
  end
  -- Controllers after v1.8 report a current build with no pollers in this way.
  if progressing.status == "True" and progressing.reason == "WaitingForPollers" then
    return health("Progressing", "Build " .. build .. " is current, and no worker polls for it")
  end
  return health("Healthy", "Build " .. build .. " is current")
end

if progressing.status == "False" or (conditions.Stalled or {}).status == "True" then
  return health("Degraded", reason)
end
if rollout.strategy == "Manual" and target.status == "Inactive" then
  return health("Suspended", "Build " .. build .. " waits for a person to promote it")
end
if target.status == "Ramping" and target.rampPercentage ~= nil then
  return health("Progressing", "Build " .. build .. " takes " .. target.rampPercentage .. "% of new runs")
end
return health("Progressing", reason)
