"""The count report, in the forms that traffic engineers use."""
