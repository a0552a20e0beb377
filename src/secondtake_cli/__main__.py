from secondtake_cli.main import main

main()
