"""What every layer uses: blocks of rows, linear algebra, threads, errors and settings."""
