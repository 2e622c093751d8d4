"""The gateway, through which a real agent reaches a model, and the two protocols that it speaks."""
