"""Many runs over a suite of tasks, on threads or on a cluster."""
