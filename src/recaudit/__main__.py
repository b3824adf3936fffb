from recaudit.cli.main import main

main()
