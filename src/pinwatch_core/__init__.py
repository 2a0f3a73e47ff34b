"""What the operator and the release tools share: findings, reports, manifests and Temporal access."""
