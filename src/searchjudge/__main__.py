from searchjudge.cli import main

main()
