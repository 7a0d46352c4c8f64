"""Types, reasons and results that every other layer shares."""
