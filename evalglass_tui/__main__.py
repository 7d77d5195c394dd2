from evalglass_tui.cli.main import main

main()
