"""`python -m foldml`."""

from foldml.cli import program

if __name__ == "__main__":
    program()
