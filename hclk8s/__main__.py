"""`python -m hclk8s`."""

from hclk8s.cli.main import main

if __name__ == "__main__":
    main()
