-- Argo CD health of a WorkerResourceTemplate. Its observedGeneration can lag for good, so it is not read.
for _, condition in ipairs((obj.status or {}).conditions or {}) do
  if condition.type == "Ready" and condition.status == "True" then
    return { status = "Healthy", message = "Applied to every version" }
  end
  if condition.type == "Ready" and condition.reason == "ApplyFailed" then
    return { status = "Degraded", message = condition.message }
  end
end
return { status = "Progressing", message = "Waiting for its WorkerDeployment" }
