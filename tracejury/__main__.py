from tracejury.cli import main

main(prog_name="tracejury")
