from fcr_cli.cli import main

main()
