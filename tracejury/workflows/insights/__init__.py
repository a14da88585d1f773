"""What results and labels add up to: rates, comparisons, the scorer's quality, gates and reports."""
