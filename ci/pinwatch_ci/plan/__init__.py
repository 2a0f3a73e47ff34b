"""What the controller will do about a change to the manifests."""
