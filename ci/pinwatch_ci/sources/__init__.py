"""Manifests as a repository holds them: plain files, Helm charts, kustomizations, Applications."""
