"""From settings to the mutants to judge, and the packages whose tests judge them."""
