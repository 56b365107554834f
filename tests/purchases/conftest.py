import pytest

from incrowd import examples


@pytest.fixture(scope="session")
def shop():
    return examples.purchases(40, 100)


@pytest.fixture
def shop_csv(tmp_path, shop):
    shop.write_csv(tmp_path / "shop.csv")
    return tmp_path / "shop.csv"
