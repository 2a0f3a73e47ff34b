from tests.drills.worker import APP, finish
from tests.support.cli import pinwatch_async
from tests.support.images import crane

CODE = ("--app", "drill_app:app")


async def test_04_a_change_with_no_patch_marker_is_not_published(stage, worker, tmp_path):
    await worker.release("v1")
    await finish(await worker.pinned_run())
    source = tmp_path / "source"
    source.mkdir()
    (source / APP.name).write_text(original := APP.read_text())
    (source / "Dockerfile").write_text(
        f'FROM {stage.worker_image}\nCOPY drill_app.py /drill/\nENV PYTHONPATH=/drill\nCMD ["{CODE[1]}"]\n'
    )
    captured = await pinwatch_async("capture", "--into", "histories", *CODE, client=worker.client, cwd=source)
    assert captured.code == 0, captured.out + captured.err
    repository = f"{stage.repository}/{worker.namespace}-published"

    async def publish(added):
        first_step = "        await self._work(work_seconds)\n"
        (source / APP.name).write_text(original.replace(first_step, added + first_step))
        return await pinwatch_async("publish", f"{repository}:v2", *CODE, cwd=source)

    refused = await publish("        await workflow.sleep(1)\n")
    assert (refused.code, refused.out) == (1, ""), refused.err
    assert crane("ls", repository) == ""

    published = await publish('        if workflow.patched("pause"):\n            await workflow.sleep(1)\n')
    assert published.code == 0, published.err
    await worker.sync(image=published.out.strip())
    build = await worker.target_is("Current")
    assert build.startswith("v2-") and await worker.builds_serving(2) == {build}
    await worker.shows("Healthy", f"{build} Current")
