import pytest


@pytest.fixture
def table(pk, tmp_path):
    return pk.Table(tmp_path / "trips", key="id", ordering="ts", partition_by="city")
