import shutil

import pytest

from tests.replay.recording import SHOP, record_shop, shop_client
from tests.support.cli import pinwatch


@pytest.fixture(scope="module")
async def shop(temporal):
    return await shop_client(temporal)


@pytest.fixture(scope="module")
async def exported(shop, tmp_path_factory):
    """Nine real runs of the sample shop, as exported files. They also stay on the server."""
    return await record_shop(shop, tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def captured(exported):
    (exported.parent / "shop.py").write_text(SHOP)
    result = pinwatch("capture", exported, "--into", "corpus", "--workflows", "shop", cwd=exported.parent)
    assert result.code == 0, result.out
    return exported.parent / "corpus"


@pytest.fixture
def project(tmp_path, captured):
    """A team's checkout: shop.py, and a redacted corpus in histories/."""
    shutil.copytree(captured, tmp_path / "histories")
    (tmp_path / "shop.py").write_text(SHOP)
    return tmp_path
