"""Where an assessment goes: metrics, Kubernetes Events, version records and the status page."""
