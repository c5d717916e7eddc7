from segment.cli import main

main(prog_name="segment")
