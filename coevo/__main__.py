from coevo.cli.main import run

run()
