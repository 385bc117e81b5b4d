"""Running Django code from the event loop."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from asgiref.sync import sync_to_async
from django.conf import settings
from django.db import close_old_connections

T = TypeVar("T")

# Without a pool of its own, sync_to_async runs every call on one thread.
_threads = ThreadPoolExecutor(settings.REQUEST_THREADS, thread_name_prefix="mcp")


async def in_thread(work: Callable[[], T]) -> T:
    def run() -> T:
        try:
            return work()
        finally:
            close_old_connections()  # gives this thread's connection back to the pool

    return await sync_to_async(run, thread_sensitive=False, executor=_threads)()
