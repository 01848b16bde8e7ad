from sedtool.cli.main import main

main()
