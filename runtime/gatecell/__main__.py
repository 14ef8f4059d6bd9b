from gatecell.cli import main

main()
