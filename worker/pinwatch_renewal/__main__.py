from pinwatch_renewal.cli import main

main(prog_name="renewal")
