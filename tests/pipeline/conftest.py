import pytest

from tests.support.postgres import postgres_server


@pytest.fixture(scope="session")
async def postgres():
    async with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path, postgres):
    return f"sqlite:///{tmp_path}/renewal.db" if request.param == "sqlite" else postgres.new_database()
