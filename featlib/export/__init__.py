"""What users take away: links, reports and spreadsheets."""
