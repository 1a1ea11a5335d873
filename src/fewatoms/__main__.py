from fewatoms.cli import main

main()
