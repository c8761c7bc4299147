"""How a program asks. Each command of the command line is one call here."""
