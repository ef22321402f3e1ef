from gamma_framework.front.cli import main

main()
