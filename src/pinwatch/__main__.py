from pinwatch.cli.main import main

main()
