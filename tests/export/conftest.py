import pytest
from scrapy.settings import Settings

from crawler.export import export


@pytest.fixture
def exported(storage, tmp_path, notes):
    def exported(what, name):
        settings = Settings({"DATA_DIR": storage.data_dir, "DATABASE_URL": storage.database_url})
        export(what, str(tmp_path / name), settings, notes.append)
        return tmp_path / name

    return exported
