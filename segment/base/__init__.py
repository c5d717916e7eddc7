"""What every layer uses: errors, limits, settings, threads and the journal of a call."""
