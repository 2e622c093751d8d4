"""Many runs over a task set, on threads or on a cluster."""
