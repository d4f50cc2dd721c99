"""Arrays to and from files and dataframes."""
