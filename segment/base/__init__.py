"""What every layer uses: errors, limits, settings, threads and a call's notices and timings."""
