from gamma_framework.cli import main

main()
