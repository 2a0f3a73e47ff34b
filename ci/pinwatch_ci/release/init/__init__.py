"""Give another repository a worker's release kit, or the platform.

`home` says where pinwatch's own parts come from, and `project` what was asked for. The other modules add
files and edits to a `Draft`, which `run` writes once all of them have succeeded. The Argo CD manifests
are this repository's own, which `templates/kit` links to, so a team gets what the drills have run.
"""
