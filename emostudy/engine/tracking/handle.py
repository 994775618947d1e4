"""The driver's side of the mirror. A process of its own keeps MLflow off the study's critical path."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from emostudy.engine.folder import StudyFolder
from emostudy.engine.progress import Progress
from emostudy.engine.tracking.settings import environment, tracking_uri, without_secrets

# How long an interrupted study waits for the mirror to close its open runs.
CLOSING_SECONDS = 3


@contextmanager
def mirroring(folder: StudyFolder, given_uri: str | None, progress: Progress) -> Iterator[None]:
    uri = tracking_uri(given_uri)
    mirror = subprocess.Popen(
        # -P: a user's file in the working folder must not shadow a library.
        [sys.executable, "-P", "-m", "emostudy.engine.tracking.process", str(folder.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment(uri),
        text=True,
        start_new_session=True,
    )
    assert mirror.stdin and mirror.stdout
    try:
        yield
        progress.stage("Logging to MLflow")
        with suppress(BrokenPipeError):
            print("finish", file=mirror.stdin, flush=True)
        problem = mirror.stdout.read().strip()
        if mirror.wait():
            progress.say(
                without_secrets(f"MLflow at {uri} is behind: {problem or 'its writer stopped'}", uri)
                + "\nNothing is lost. Run the study again to bring MLflow up to date."
            )
    finally:
        with suppress(BrokenPipeError):
            mirror.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            mirror.wait(CLOSING_SECONDS)
        mirror.kill()
        mirror.wait()
        mirror.stdout.close()
