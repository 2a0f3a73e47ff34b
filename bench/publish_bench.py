"""`pinwatch publish` of the renewal worker to a loopback registry. It needs root and buildah."""

import os
import shutil

from bench.measure import PINWATCH, Row, timed
from tests.support import ROOT, images
from tests.support.renewal import APP


async def run(folder):
    if os.geteuid() or not shutil.which("buildah"):
        print("| publish: not run, since it needs root and buildah | | | | | |")
        return
    images.worker_image()  # A pipeline keeps its layers too.
    env = images.BUILDAH_VARIABLES | {"PINWATCH_CONTAINER_ENGINE": "buildah"}
    build = ["--context", ROOT / "worker", "--build-arg", f"BASE_IMAGE={images.BASE_IMAGE}"]
    corpus = list((ROOT / "histories").glob("*/*.json"))
    async with images.registry(folder) as registry:
        for copies in (1, 10):
            histories = folder / f"histories-{copies}"
            for copy in range(copies):
                shutil.copytree(ROOT / "histories", histories / str(copy))
            name = f"{registry}/renewal-{copies}:v1"
            publish = [*PINWATCH, "publish", name, "--app", APP, "--histories", histories, *build]
            yield Row(f"publish, {copies * len(corpus)} histories", timed(publish, env=env, cwd=folder))
