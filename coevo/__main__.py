from coevo.cli.main import main

main(prog_name="coevo")
