"""Makes Dask workers and inline runs misbehave on cue, and logs the images that they open.

Tests put it on PYTHONPATH.

A file `NAME.png.fault` beside the folder of images says what reading that image does: `fail`, `hang`,
`kill` or `kill once`.
A file `disk-full` in a warehouse fails the commits to it.
KILL_AT_RENAME="before 3 PATTERN", or "after", kills a process at the third file whose new name matches.
With "stop" it is only stopped there.
"""

import errno
import os
import re
import signal
import sys
import time
from pathlib import Path


def does_shards():
    """An inline run imports the captioning once it has listed and hashed its images."""
    worker = getattr(sys.modules.get("distributed.worker"), "Worker", None)
    return bool(worker and worker._instances) or "capscope.tasks.captioning" in sys.modules


def read_image(image):
    with image.parent.with_name("opened.log").open("a") as log:
        log.write(f"{image.name}\n")
    cue = image.parent.with_name(f"{image.name}.fault")
    fault = cue.read_text() if cue.exists() else ""
    if fault == "fail":
        raise OSError(errno.EIO, os.strerror(errno.EIO), str(image))
    if fault == "kill once":
        cue.unlink()
    if fault.startswith("kill"):
        os.kill(os.getpid(), signal.SIGKILL)
    while fault == "hang" and cue.exists():
        time.sleep(0.1)


KILLING = os.environ.get("KILL_AT_RENAME", "").split(" ", 2)
renamed = []


def kill_at_rename(event, arguments):
    when, count, pattern = KILLING
    is_due = len(renamed) == int(count)
    if event == "os.rename" and re.search(pattern, str(arguments[1])):
        renamed.append(arguments[1])
        is_due = is_due or (when != "after" and len(renamed) == int(count))
    if is_due and event != "os.kill":
        renamed.append(None)
        os.kill(os.getpid(), signal.SIGSTOP if when == "stop" else signal.SIGKILL)


def on_event(event, arguments):
    if event != "open" or not isinstance(arguments[0], str | Path):
        return
    name = str(arguments[0])
    if name.endswith(".png") and "/scenes/" in name and does_shards():
        read_image(Path(name))
    elif name.endswith(".tmp") and "/parts/" in name and Path(name.split("/parts/")[0], "disk-full").exists():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), name)


sys.addaudithook(on_event)
if KILLING[1:]:
    sys.addaudithook(kill_at_rename)
