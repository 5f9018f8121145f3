"""What a run produced: tables, text, plots, reports and saved files."""
