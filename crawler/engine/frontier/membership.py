# MOVED
# ruff: noqa
from crawler.engine.passes import LEASE_SECONDS as LEASE_SECONDS
from crawler.engine.passes import Membership as Membership
from crawler.engine.passes import has_workers as has_workers
from crawler.engine.passes import living_workers as living_workers
from crawler.engine.passes import lock_job as lock_job
