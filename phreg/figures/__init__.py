"""What each plot shows, as tables, and how matplotlib draws them."""
