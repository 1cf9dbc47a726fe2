"""Redis's side of the archive: the rows that wait for it, and which archive they may go to."""
