from incrowd.cli import main

main()
