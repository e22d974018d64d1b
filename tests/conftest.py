import os

from hypothesis import settings

from hpcflow.farm.launcher import ONE_THREAD

os.environ.update(ONE_THREAD)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
