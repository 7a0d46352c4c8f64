"""What people read: the report, its figures and the spreadsheets."""
