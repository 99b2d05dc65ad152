import pytest
from scrapy.cmdline import execute
from scrapy.settings import Settings


@pytest.mark.parametrize("command", ["export", "report", "search", "crawl"])
def test_no_width_turns_a_line_of_help_into_a_heading(command, monkeypatch, capsys):
    monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", "crawler.settings")
    wordings = set()
    for columns in range(50, 100, 3):
        monkeypatch.setenv("COLUMNS", str(columns))
        settings = Settings({"COMMANDS_MODULE": "crawler.commands"})
        with pytest.raises(SystemExit):
            execute(["scrapy", command, "-h"], settings)
        wordings.add("".join(capsys.readouterr().out.split()))
    assert len(wordings) == 1
