"""`python -m tiretrack`, for machines where the script's folder is not on the path."""

from tiretrack.cli.main import main

if __name__ == "__main__":
    main()
