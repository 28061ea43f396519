"""Hypothesis runs seeded and briefly. `--hypothesis-profile=thorough` searches longer, with fresh seeds."""

import os
import signal

from hypothesis import HealthCheck, settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and starve tests that run side by side
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores Ctrl-C, which tests send

# The checks against searches that filter most examples away stay on. A busy machine must not fail a test, and the tests
# that share a temporary folder among their examples overwrite its files.
HARMLESS = [HealthCheck.too_slow, HealthCheck.function_scoped_fixture]
settings.register_profile(
    "quick", max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=HARMLESS
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000, derandomize=False)
settings.load_profile("quick")
