"""What users take away: pipelines, scripts, links, reports and spreadsheets."""
