import json
import re
import shutil

import pytest

from pinwatch_ci.release.bump import prepare
from pinwatch_worker.errors import PinwatchError
from tests.support import ROOT
from tests.support.cli import pinwatch
from tests.support.manifests import CLEAN, IMAGE, NEXT_IMAGE, WORKER, edited

NEW, NEW_DIGEST = NEXT_IMAGE, NEXT_IMAGE.partition("@")[2]
REPOSITORY = "registry.example.com/shop"
SIDECAR = "        - {name: proxy, image: 'envoy:1'}\n"
PASSED = {"results": [{"file": "a.json", "verdict": "pass"}] * 3, "findings": [], "unknown": [], "image": NEW}

# The text before. In it, <old|new> marks what must change.
EDITS = {
    "a manifest with a sidecar": (WORKER + SIDECAR).replace(IMAGE, f"<{IMAGE}|{NEW}>"),
    "a comment that names the image": f"# was {IMAGE}\nimage: <{IMAGE}|{NEW}>  # image: {IMAGE}\n",
    "Windows": f'\ufeffimage: "<{IMAGE}|{NEW}>"\r\nreplicas:   2\r\n# café',
    "another repository": f"image: '<old/name:1|{NEW}>'\n",
    "empty quotes": f'image: "<|{NEW}>"\n',
    "no value": f"image:<| {NEW}>  # to come\n",
    "the next line": f"image:\n  <{IMAGE}|{NEW}>\n",
    "flow style": f"{{a: 1, image: <{IMAGE}|{NEW}>, b: 2}}",
    "JSON": f'{{"image": "<{IMAGE}|{NEW}>"}}',
    "a tag apart": f"image:\n  repository: {REPOSITORY}\n  tag: <1.10|v2@{NEW_DIGEST}>\n",
    "a digest apart": f'image: {{repository: "<|{REPOSITORY}>", tag: <v1|v2>, digest: "<|{NEW_DIGEST}>"}}\n',
    "a hook from the same image": f"image: <{IMAGE}|{NEW}>\nhook:\n  image: <{REPOSITORY}:v0|{NEW}>\n",
    "an anchor": f"image: &i <{IMAGE}|{NEW}>\nhook:\n  image: *i\n",
}


def side(marked, which):
    return re.sub(r"<([^<>|]*)\|([^<>|]*)>", rf"\{which}", marked).encode()


@pytest.mark.parametrize("marked", EDITS.values(), ids=EDITS)
def test_only_the_image_changes(tmp_path, marked):
    (file := tmp_path / "values.yaml").write_bytes(side(marked, 1))
    file.chmod(0o640)
    prepare(file, NEW).write()
    assert file.read_bytes() == side(marked, 2)
    assert file.stat().st_mode & 0o777 == 0o640 and list(tmp_path.iterdir()) == [file]


def test_a_tag_that_looks_like_a_number_stays_text(tmp_path):
    (file := tmp_path / "values.yaml").write_text(f"image: {{repository: {REPOSITORY}, tag: a, digest: b}}")
    assert b'tag: "1.10"' in prepare(file, f"{REPOSITORY}:1.10@{NEW_DIGEST}").after


def test_one_worker_of_two(tmp_path):
    second = edited(WORKER, "name: shop", "name: till")
    (file := tmp_path / "all.yaml").write_text(f"{WORKER}---\n{second}")
    assert prepare(file, NEW, "till").after.decode() == f"{WORKER}---\n{edited(second, IMAGE, NEW)}"


@pytest.mark.parametrize(
    ("content", "image", "cause"),
    [
        (WORKER.encode(), f"{REPOSITORY}:v2", "is not repository:tag@"),
        (WORKER.encode(), f"a:1\nreplicas: 0 #@{NEW_DIGEST}", "is not repository:tag@"),
        ((WORKER + SIDECAR).encode(), f"other:1@{NEW_DIGEST}", "no single one"),
        (b"replicas: 1\n", NEW, "no single one"),
        (f"base: &i {IMAGE}\nimage: *i\n".encode(), NEW, "cannot be changed alone"),
        (f"image: >-\n  {IMAGE}\n".encode(), NEW, "cannot be changed alone"),
        (WORKER.encode("utf-16"), NEW, "in UTF-8"),
    ],
)
def test_refusals(tmp_path, content, image, cause):
    (file := tmp_path / "values.yaml").write_bytes(content)
    with pytest.raises(PinwatchError, match=cause):
        prepare(file, image)


def test_the_pull_request_has_the_plan_the_replay_the_capacity_and_what_to_watch(tmp_path):
    for folder in ("charts", "manifests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "replay.json").write_text(json.dumps(PASSED))
    flags = ["--replay", "replay.json", "--pull-request", "body.md"]
    result = pinwatch("bump", "manifests/renewal/production.yaml", NEW, *flags, cwd=tmp_path)
    assert result.code == 0, result.out + result.err
    text = (tmp_path / "body.md").read_text()
    assert "**new-version** (info) renewal-production/renewal-renewals" in text and "staging" not in text
    assert "3 of 3 saved histories passed inside this very image" in text
    assert "| 2 | 0.2 CPU, 512 MiB | PinwatchGate | 10% for 5 min, 50% for 10 min, then all |" in text
    assert "pinwatch check --kube -n renewal-production" in text


def test_a_pull_request_says_what_is_not_known(tmp_path):
    (tmp_path / "values.yaml").write_text(f"image: {IMAGE}\n")
    (tmp_path / "other.yaml").write_text(CLEAN)
    assert pinwatch("bump", "values.yaml", NEW, "--pull-request", "body.md", cwd=tmp_path).code == 2
    text = (tmp_path / "body.md").read_text()
    assert "No replay result was given" in text and "no worker is rendered from it" in text


@pytest.mark.parametrize(
    "spoiled",
    [
        {"results": [{"verdict": "drift"}]},
        {"results": []},
        {"findings": [{"severity": "critical"}]},
        {"image": IMAGE},
        {"results": 3},
    ],
)
def test_nothing_changes_without_a_pass_for_this_image(tmp_path, spoiled):
    (tmp_path / "all.yaml").write_text(CLEAN)
    (tmp_path / "replay.json").write_text(json.dumps(PASSED | spoiled))
    assert pinwatch("bump", "all.yaml", NEW, "--replay", "replay.json", cwd=tmp_path).code == 2
    assert (tmp_path / "all.yaml").read_text() == CLEAN
