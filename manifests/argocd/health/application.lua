-- Argo CD gives an Application no health of its own, and without one the waves of the root order nothing.
local health = (obj.status or {}).health or {}
return { status = health.status or "Progressing", message = health.message or "" }
