"""`python -m tandemclust`."""

from tandemclust.cli import run

if __name__ == "__main__":
    run()
