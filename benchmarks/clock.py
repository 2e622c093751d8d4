"""The clock that other work on the machine disturbs least."""

import resource


def cpu_time() -> float:
    """In seconds: this process's, and that of the children that it has waited for."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)
