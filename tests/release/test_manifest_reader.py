import contextlib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pinwatch_ci import yaml_tree as reader
from pinwatch_ci.lint.run import lint
from pinwatch_ci.plan.compare import Comparison
from pinwatch_ci.plan.report import plan_report
from pinwatch_ci.sources.documents import Document, Manifests, objects_in
from pinwatch_ci.yaml_tree import BadFile, parse, read_bytes, walk
from tests.support.manifests import AUTOSCALER, CLEAN

scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False) | st.text()
keys = st.text(max_size=8).filter(lambda key: key != "<<")
trees = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=12)


@given(
    trees,
    st.sampled_from([None, True, False]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
def test_any_tree_is_read_back_however_it_was_saved(tree, flow, encoding, crlf):
    # The tree is there twice, so that anchors and aliases are written.
    text = yaml.safe_dump([tree, tree], default_flow_style=flow, line_break="\r\n" if crlf else "\n")
    assert parse(text.encode(encoding)) == [[tree, tree]]


@given(st.dictionaries(st.from_regex(r"k[a-z]{1,5}", fullmatch=True), st.integers(0, 3), min_size=1))
def test_every_key_knows_its_line(comments_before):
    text = "".join("# note\n" * count + f"{key}: 1\n" for key, count in comments_before.items())
    (fields,) = parse(text.encode())
    assert all(text.splitlines()[fields.lines[key] - 1] == f"{key}: 1" for key in comments_before)


@given(st.binary() | st.text("[]{}:,-?&*!|>'\"%#<a0x_. \n\t").map(str.encode))
@settings(max_examples=500)
def test_noise_is_read_or_refused(content):
    with contextlib.suppress(BadFile):
        assert isinstance(parse(content), list)


def manifests_of(documents, tmp_path):
    return Manifests([Document(body, tmp_path, "") for body in objects_in(documents)])


@given(st.data(), trees)
@settings(max_examples=300)
def test_no_mistyped_field_breaks_lint_or_plan(tmp_path_factory, data, value):
    content, where = f"{CLEAN}---\n{AUTOSCALER}".encode(), tmp_path_factory.getbasetemp()
    documents = parse(content)
    fields = data.draw(st.sampled_from(list(walk(documents))))
    fields[data.draw(st.sampled_from(sorted(fields)))] = parse(yaml.safe_dump(value).encode())[0]
    clean, spoiled = manifests_of(parse(content), where), manifests_of(documents, where)
    assert lint(spoiled).exit_code in (0, 1)
    for comparison in (Comparison(clean, spoiled), Comparison(spoiled, clean)):
        assert plan_report(comparison, comparison.plans()).data["changes"]


def test_scalars_mean_what_they_mean_to_kubernetes():
    assert parse(b"[2026-01-01, 22:22, 0444, yes, '1', ~, 1.5, 0x_]") == [
        ["2026-01-01", "22:22", 0o444, True, "1", None, 1.5, "0x_"]
    ]


def test_a_merge_yields_to_what_is_written_out():
    (document,) = parse(b"a: &a {x: 1, y: 1}\nb:\n  x: 2\n  <<: [*a, {y: 3, z: 3}]\n")
    assert document["b"] == {"x": 2, "y": 1, "z": 3}
    assert document["b"].lines == {"x": 3, "y": 1, "z": 4}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(500))
REFUSED = {
    "an alias bomb": (BOMB.encode(), "aliases expand past"),
    "deep nesting": (b"[" * 200_000, "nest"),
    "deep nesting through aliases": (CHAIN.encode(), "nested deeper"),
    "an alias of itself": (b"&a [*a]", "no complete anchor"),
    "a tab": (b"a:\n\tb: 1\n", "line 2: not YAML"),
    "another encoding": ("a: café\n".encode("cp1252"), "not UTF-8"),
    "a Helm template": (b"name: {{ .Values.name }}\n", "Helm template"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_cause(content, cause):
    with pytest.raises(BadFile, match=cause):
        parse(content)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.yaml").open("wb") as file:
        file.truncate(reader.MAX_BYTES + 1)
    with pytest.raises(BadFile, match="limit of 32 MB"):
        read_bytes(tmp_path / "huge.yaml")
