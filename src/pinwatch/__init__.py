"""The pinwatch command and its demo."""
