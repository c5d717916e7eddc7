"""Quality on public data sets, beside other tools."""
