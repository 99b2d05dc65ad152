BOT_NAME = "awesome-crawler"
COMMANDS_MODULE = "crawler.commands"
DATA_DIR = "data"
