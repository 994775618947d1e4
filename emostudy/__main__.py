from emostudy.cli.main import main

main()
