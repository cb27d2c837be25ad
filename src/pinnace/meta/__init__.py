"""What every layer shares: errors, field paths, names, selectors, quantities, time and logs."""
