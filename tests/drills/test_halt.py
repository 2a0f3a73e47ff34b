"""A release that passes its gate and then does harm."""

from tests.drills.worker import ENDLESS_RAMP, SHORTEST_RAMP, result_of


async def test_13_a_bad_ramp_is_halted_and_a_fix_gets_routing_back(worker, pager):
    good = await worker.release("v1", autoHalt=True)
    await worker.sync(image=worker.image("v2", fault="activity"), rollout=ENDLESS_RAMP)
    bad = await worker.target_is("Ramping")
    started = [await worker.start() for _ in range(60)]

    await pager.reports("RolloutHalted", build_id=bad, cause="ramp-cleared")
    await worker.shows("Degraded", "RolloutHalted", "Run: pinwatch", record_as="halted", seconds=30)
    assert await worker.builds_serving() == {good}
    assert {finding["check"] for finding in await worker.findings()} == {"RolloutHalted"}

    fixed = await worker.release("v3", rollout=SHORTEST_RAMP)
    await pager.resolves("RolloutHalted")
    assert await worker.builds_serving() == {fixed}

    rescue = f"pinwatch rescue --kube --deployment {worker.deployment} --build {bad}"
    await worker.paste({"commands": [rescue]}, "rescue", "--yes")
    assert {await result_of(run) for run in started} == {good, fixed}
    await worker.shows("Healthy", f"{fixed} Current")
    assert {page["check"] for page in await pager.pages()} <= {"BuildFailing", "RolloutHalted"}
