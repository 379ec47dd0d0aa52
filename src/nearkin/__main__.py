from nearkin.cli.main import main

main()
