from hypothesis import HealthCheck, settings

# A kernel's first call compiles it, which would trip the deadline and the slowness check.
settings.register_profile(
    "foldml", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("foldml")
